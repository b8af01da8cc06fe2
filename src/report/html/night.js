// The night as a Gantt chart, over the number of tasks that run in each minute.

const ROW = 20;
const MOST_ROWS = 150;
const WIDEST_NAMES = 250;
const NOTES_WIDTH = 270;
const NARROW = 760;

function nightChooser(place) {
  const late = Map.groupBy(
    model.finishes.filter((finish) => finish.miss),
    (finish) => finish.day,
  );
  const option = (value, text) => html("option", { value, selected: value === place.night ? "" : null }, text);
  const missed = (day) =>
    (late.get(day)?.length ?? 0) + hoursOn(day).reduce((sum, hours) => sum + hours.late.length, 0);
  const days = Object.keys(pastNights()).toReversed();
  return html(
    "select",
    {
      id: "night",
      "aria-label": "Which night",
      onchange: ({ target }) => (location.hash = address({ ...place, night: target.value || null })),
    },
    option("", model.night.day ?? (model.night.now == null ? "A usual night" : "The forecast")),
    days.map((day) => option(day, missed(day) ? `${day}, ${missed(day)} missed` : day)),
  );
}

function nightView(place, view) {
  const due = nodes.filter((node) => node.bar);
  const targets = due.filter((node) => nightlyDeadline(node) != null);
  const isStopped = ({ bar }) => bar.trouble || ["blocked", "failed"].includes(bar.forecast?.state);
  const isOver = ({ bar }) => bar.forecast?.state === "success" && !bar.forecast.late;
  const danger = (node) => (isStopped(node) ? 2 : isOver(node) ? -1 : (node.bar.forecast?.late ?? 0));
  targets.sort((a, b) => danger(b) - danger(a) || a.deadline - a.bar.end - (b.deadline - b.bar.end));
  const last = due.reduce((last, node) => (node.bar.end > last.bar.end ? node : last), due[0]);
  const target = nodeById.get(place.task)?.bar ? nodeById.get(place.task) : (targets[0] ?? last);
  if (!target) return view.append(html("p", { class: "sheet" }, "No task is due on this night."));
  const critical = new Set(reach([target], (node) => (node.bar.gate == null ? [] : [nodes[node.bar.gate]])));
  const longest = due
    .filter((node) => !node.source)
    .sort((a, b) => b.bar.end - b.bar.start - (a.bar.end - a.bar.start));
  const troubled = due.filter(hasFailed);
  const wanted = new Set([...critical, ...troubled, ...targets, ...longest]);
  const most = MOST_ROWS * Math.max(1, +place.size || 1);
  const isOtherTarget = (node) => nightlyDeadline(node) != null && !critical.has(node);
  const inOrder = (a, b) =>
    critical.has(b) - critical.has(a) ||
    isOtherTarget(b) - isOtherTarget(a) ||
    (!critical.has(a) && !!b.bar.trouble - !!a.bar.trouble) ||
    (isOtherTarget(a) && targets.indexOf(a) - targets.indexOf(b)) ||
    a.bar.start - b.bar.start ||
    a.bar.end - b.bar.end;
  const rows = [...wanted].slice(0, most).sort(inOrder);

  // Nothing tells when a blocked task will run, so it has no bar.
  const isBlocked = ({ bar }) => bar.trouble?.match(/blocked|never/) || bar.forecast?.state === "blocked";
  const timesOf = ({ bar }) => [bar.start, bar.end, bar.forecast?.range[1], ...(bar.failures ?? []).flat()];
  const times = rows
    .flatMap((node) => [nightlyDeadline(node), ...(isBlocked(node) ? [] : timesOf(node))])
    .concat(last.bar.start)
    .concat(night.now, night.profile[0]?.[0], night.profile.at(-1)?.[0])
    .filter((time) => time != null);
  // A task that waits for repair could end at any time, and must not squeeze the rest.
  const horizon = Math.max(night.now ?? 16 * 60, ...rows.map((node) => node.deadline ?? 0)) + 8 * 60;
  const [first, end] = [Math.min(...times) - 10, Math.min(Math.max(...times), horizon) + 10];
  const width = view.clientWidth - 18;
  const hasNotes = night.now != null || due.some((node) => node.bar.trouble || node.bar.end > horizon);
  const namesWidth = Math.min(WIDEST_NAMES, width * 0.35);
  const right = width - (hasNotes ? (width < NARROW ? 80 : NOTES_WIDTH) : 20);
  const x = (time) =>
    namesWidth + ((Math.min(Math.max(time, first), end) - first) / (end - first)) * (right - namesWidth);
  const hours = ticks(first, end, (right - namesWidth) / 70);
  const upright = (kind, time, top, bottom) => svg("path", { class: kind, d: `M${x(time)},${top} V${bottom}` });
  const backdrop = (height) => [
    night.windows.map(([from, to]) =>
      svg(
        "rect",
        { class: "window", x: x(from), width: x(to) - x(from), height },
        svg("title", {}, `Few tasks run from ${clock(from)} to ${clock(to)}`),
      ),
    ),
    hours.map((time) => upright("grid", time, 0, height)),
    night.now != null && upright("now", night.now, 0, height),
  ];

  const row = (node, index) => {
    const { start, end, latestStart, forecast, trouble, failures } = node.bar;
    const isOpen = forecast ? forecast.state !== "success" : night.now != null && end > night.now;
    const title = `${node.id}\n${isBlocked(node) ? "no time is known" : node.source ? `arrives at ${clock(end)}` : `${clock(start)} to ${clock(end)}`}${latestStart == null ? "" : `\nlatest start ${clock(latestStart)}`}`;
    const cause =
      forecast?.why && width >= NARROW ? ` · ${fitted(nodes[forecast.causes[0]]?.id ?? forecast.why, 190)}` : "";
    const outcome = ["failed", "blocked"].includes(forecast?.state)
      ? `✕ ${forecast.state}${forecast.state === "blocked" ? cause : ""}`
      : isOpen
        ? `${percent(forecast?.late)} late${cause}`
        : `ended late${cause}`;
    return svg(
      "g",
      {
        class: classes({ row: true, critical: critical.has(node), chosen: node === target }),
        transform: `translate(0 ${index * ROW + 4})`,
      },
      svg("title", {}, title),
      svg("rect", { class: "band", width: namesWidth, height: ROW }),
      svg(
        "a",
        { href: address({ task: node.id }) },
        svg(
          "text",
          { class: "name", x: namesWidth - 8, y: 14, "text-anchor": "end" },
          fitted(node.id, namesWidth - 10),
        ),
      ),
      latestStart != null && svg("path", { class: "grid", d: `M${namesWidth},10 H${x(node.deadline ?? latestStart)}` }),
      !isBlocked(node) &&
        svg("rect", {
          class: classes({
            run: true,
            critical: critical.has(node),
            ahead: isOpen || (trouble && trouble !== "failed"),
          }),
          x: x(start) - 5 * !!node.source,
          y: 5,
          width: node.source ? 10 : Math.max(2, x(end) - x(start)),
          height: 10,
          rx: node.source ? 5 : 2,
        }),
      (failures ?? []).map(([from, to]) =>
        svg(
          "rect",
          { class: "failure", x: x(from), y: 4, width: Math.max(3, x(to) - x(from)), height: 12 },
          svg("title", {}, `failed at ${clock(to)}`),
        ),
      ),
      trouble && svg("text", { class: "late", x: right + 8, y: 14 }, `✕ ${trouble}`),
      !trouble && !forecast && end > horizon && svg("text", { class: "late", x: right + 8, y: 14 }, `→ ${clock(end)}`),
      forecast &&
        isOpen &&
        !isBlocked(node) &&
        svg("path", { class: "range", d: `M${x(forecast.range[0])},6 v8 m0,-4 H${x(forecast.range[1])} m0,-4 v8` }),
      latestStart != null && svg("path", { class: "latest", d: `M${x(latestStart)},5 l6,5 l-6,5 z` }),
      nightlyDeadline(node) != null && upright("due", node.deadline, 1, ROW - 1),
      forecast &&
        (isOpen || forecast.late > 0.5) &&
        svg("text", { class: forecast.late > 0.5 ? "late" : "soft", x: right + 8, y: 14 }, outcome),
    );
  };

  const peak = night.profile.reduce((peak, [, running]) => Math.max(peak, running), 1);
  const steps = night.profile.map(([time, running]) => `H${x(time)} V${86 - (running / peak) * 76}`);
  const profile = svg(
    "svg",
    { id: "profile", width, height: 90, role: "img", "aria-label": `At most ${count(peak, "task")} run at once` },
    backdrop(90),
    steps.length > 0 && svg("path", { class: "profile", d: `M${x(night.profile[0][0])},86 ${steps.join(" ")} V86 z` }),
    [
      [18, `at most ${peak}`],
      [52, "Tasks running"],
      [86, "0"],
    ].map(([y, text]) =>
      svg("text", { class: y === 52 ? "" : "soft", x: namesWidth - 8, y, "text-anchor": "end" }, text),
    ),
  );

  const choices = [...new Set([target, ...targets, last])].map((node) =>
    html(
      "option",
      { value: node.id },
      node.id + (nightlyDeadline(node) == null ? "" : `, due ${clock(node.deadline)}`),
    ),
  );
  const chooser = html(
    "select",
    { id: "target", onchange: ({ target }) => (location.hash = address({ view: "night", task: target.value })) },
    choices,
  );
  const notes = [
    !night.hasHistory && "There is no run history, so every length is a guess.",
    night.caution,
    place.task && target.id !== place.task && `${place.task} is not due on this night.`,
    place.night && !night.day && `This page does not hold ${place.night}: run sqldag report --date ${place.night}.`,
  ];
  const bar = (kind) => svg("rect", { class: `run ${kind}`, x: 1, y: 2, width: 24, height: 10, rx: 2 });
  const forecastKey =
    night.now == null
      ? []
      : [
          [bar("ahead"), "still to come"],
          [svg("path", { class: "range", d: "M1,3 v8 m0,-4 H25 m0,-4 v8" }), "80% range of its finish"],
        ];
  view.append(
    html(
      "div",
      { class: "stack" },
      html(
        "div",
        { class: "bar" },
        html("h2", {}, `Tasks ${night.title}${night.now == null ? "" : ` at ${clock(night.now)}`}`),
        nightChooser(place),
        html("span", { class: "warning" }, notes.filter(Boolean).join(" ")),
        rows.length < wanted.size &&
          html(
            "a",
            { href: address({ ...place, size: (2 * most) / MOST_ROWS }) },
            `Show more (${wanted.size - rows.length} left)`,
          ),
        html("label", { class: "end" }, "Critical path of ", chooser),
      ),
      story(target),
      svg(
        "svg",
        { width, height: 20 },
        hours.map((time) => svg("text", { class: "soft", x: x(time), y: 14, "text-anchor": "middle" }, clock(time))),
        target.bar.forecast && width >= NARROW && svg("text", { class: "soft", x: right + 8, y: 14 }, "chance · cause"),
      ),
      html(
        "div",
        { id: "gantt" },
        svg("svg", { width, height: rows.length * ROW + 8 }, backdrop(rows.length * ROW + 8), rows.map(row)),
      ),
      profile,
      legend([
        [bar("critical"), "critical path"],
        [svg("path", { class: "latest", d: "M16,2 l6,5 l-6,5 z" }), "latest start"],
        [svg("path", { class: "due", d: "M20,0 V14" }), "deadline"],
        [svg("rect", { class: "window", width: 26, height: 14 }), "few tasks run"],
        [svg("rect", { class: "failure", y: 1, width: 26, height: 12 }), "failed attempt"],
        ...forecastKey,
        [null, model.zone],
      ]),
    ),
  );
}
