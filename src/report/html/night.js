// The night as a Gantt chart, over the number of tasks that run in each minute.

const ROW = 20;
const MOST_ROWS = 150;
const NAMES_WIDTH = 250;

function nightView(place, view) {
  const due = nodes.filter((node) => node.bar);
  const targets = due.filter((node) => node.deadline != null);
  const risk = (node) => node.bar.forecast?.late ?? 0;
  targets.sort((a, b) => risk(b) - risk(a) || a.deadline - a.bar.end - (b.deadline - b.bar.end));
  const last = due.reduce((last, node) => (node.bar.end > last.bar.end ? node : last), due[0]);
  const target = nodeById.get(place.task)?.bar ? nodeById.get(place.task) : (targets[0] ?? last);
  if (!target) return view.append(html("p", { class: "sheet" }, "No task is due on this night."));
  const critical = new Set(reach([target], (node) => (node.bar.gate == null ? [] : [nodes[node.bar.gate]])));
  const longest = due
    .filter((node) => !node.source)
    .sort((a, b) => b.bar.end - b.bar.start - (a.bar.end - a.bar.start));
  const wanted = new Set([
    ...critical,
    ...targets.slice(0, 40),
    ...(due.length > MOST_ROWS ? longest.slice(0, 20) : longest),
  ]);
  const isOtherTarget = (node) => node.deadline != null && !critical.has(node);
  const inOrder = (a, b) =>
    critical.has(b) - critical.has(a) ||
    isOtherTarget(b) - isOtherTarget(a) ||
    a.bar.start - b.bar.start ||
    a.bar.end - b.bar.end;
  const rows = [...wanted].slice(0, MOST_ROWS).sort(inOrder);

  const times = rows
    .flatMap(({ bar, deadline }) => [bar.start, bar.end, deadline, bar.forecast?.range[1]])
    .concat(night.now, night.profile[0]?.[0], night.profile.at(-1)?.[0])
    .filter((time) => time != null);
  // A task that waits for repair could end at any time, and must not squeeze the rest.
  const horizon =
    night.now == null ? Infinity : Math.max(night.now, ...rows.map((node) => node.deadline ?? 0)) + 8 * 60;
  const [first, end] = [Math.min(...times) - 10, Math.min(Math.max(...times), horizon) + 10];
  const width = view.clientWidth - 18;
  const right = width - (night.now == null ? 20 : 270);
  const x = (time) =>
    NAMES_WIDTH + ((Math.min(Math.max(time, first), end) - first) / (end - first)) * (right - NAMES_WIDTH);
  const hours = ticks(first, end, (right - NAMES_WIDTH) / 70);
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
    const { start, end, latestStart, forecast } = node.bar;
    const isOpen = forecast ? forecast.state !== "success" : night.now != null && end > night.now;
    const title = `${node.id}\n${node.source ? `arrives at ${clock(end)}` : `${clock(start)} to ${clock(end)}`}${latestStart == null ? "" : `\nlatest start ${clock(latestStart)}`}`;
    const cause = forecast?.causes.length ? ` · ${fitted(nodes[forecast.causes[0]].id, 170)}` : "";
    const outcome =
      forecast?.state === "failed"
        ? "✕ failed"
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
      svg("rect", { class: "band", width: NAMES_WIDTH, height: ROW }),
      svg(
        "a",
        { href: address({ task: node.id }) },
        svg(
          "text",
          { class: "name", x: NAMES_WIDTH - 8, y: 14, "text-anchor": "end" },
          fitted(node.id, NAMES_WIDTH - 10),
        ),
      ),
      latestStart != null &&
        svg("path", { class: "grid", d: `M${NAMES_WIDTH},10 H${x(node.deadline ?? latestStart)}` }),
      svg("rect", {
        class: classes({ run: true, critical: critical.has(node), ahead: isOpen }),
        x: x(start) - 5 * !!node.source,
        y: 5,
        width: node.source ? 10 : Math.max(2, x(end) - x(start)),
        height: 10,
        rx: node.source ? 5 : 2,
      }),
      forecast &&
        isOpen &&
        svg("path", { class: "range", d: `M${x(forecast.range[0])},6 v8 m0,-4 H${x(forecast.range[1])} m0,-4 v8` }),
      latestStart != null && svg("path", { class: "latest", d: `M${x(latestStart)},5 l6,5 l-6,5 z` }),
      node.deadline != null && upright("due", node.deadline, 1, ROW - 1),
      forecast &&
        (isOpen || forecast.late > 0.5) &&
        svg("text", { class: forecast.late > 0.5 ? "late" : "soft", x: right + 8, y: 14 }, outcome),
    );
  };

  const peak = night.profile.reduce((peak, [, running]) => Math.max(peak, running), 1);
  const steps = night.profile.map(([time, running]) => `V${86 - (running / peak) * 76} H${x(time + 1)}`);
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
      svg("text", { class: y === 52 ? "" : "soft", x: NAMES_WIDTH - 8, y, "text-anchor": "end" }, text),
    ),
  );

  const choices = [...new Set([target, ...targets, last])].map((node) =>
    html("option", { value: node.id }, node.id + (node.deadline == null ? "" : `, due ${clock(node.deadline)}`)),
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
    rows.length < longest.length &&
      `Showing the path, the tightest deadlines and the longest of ${count(longest.length, "task")}.`,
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
        html("span", { class: "soft" }, notes.filter(Boolean).join(" ")),
        html("label", { class: "end" }, "Critical path of ", chooser),
      ),
      svg(
        "svg",
        { width, height: 20 },
        hours.map((time) => svg("text", { class: "soft", x: x(time), y: 14, "text-anchor": "middle" }, clock(time))),
        night.now != null && svg("text", { class: "soft", x: right + 8, y: 14 }, "chance · cause"),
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
        ...forecastKey,
        [null, model.zone],
      ]),
    ),
  );
}
