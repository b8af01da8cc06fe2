// Each deadline's last finishes against its line.

function finishesChart(deadline, finishes) {
  const ends = finishes.map((finish) => finish.end ?? Infinity);
  // One finish a day late must not flatten all the others.
  const [low, high] = [Math.min(deadline, ...ends) - 10, Math.min(Math.max(deadline, ...ends), deadline + 360) + 10];
  const y = (time) => 130 - ((Math.min(time ?? high, high) - low) / (high - low)) * 124;
  const x = (index) => 52 + ((index + 0.5) / finishes.length) * 400;
  const mark = ({ node, day, end, miss }, index) =>
    svg(
      "a",
      { href: address({ view: "night", night: day, task: nodes[node].id }), tabindex: -1 },
      svg("title", {}, `${day}: ${end == null ? "never finished" : clock(end)}${miss ? `; cause: ${miss.why}` : ""}`),
      miss
        ? svg("path", { class: "missed", d: `M${x(index) - 3},${y(end) - 3} l6,6 m0,-6 l-6,6` })
        : svg("circle", { class: "met", cx: x(index), cy: y(end), r: 2.6 }),
    );
  return svg(
    "svg",
    { viewBox: "0 0 460 152", role: "img", "aria-label": "Finishes against the deadline" },
    ticks(low, high, 5).map((time) => [
      svg("path", { class: "grid", d: `M48,${y(time)} H456` }),
      svg("text", { class: "soft", x: 42, y: y(time) + 4, "text-anchor": "end" }, clock(time)),
    ]),
    svg("path", { class: "due", d: `M48,${y(deadline)} H456` }),
    finishes.map(mark),
    svg("text", { class: "soft", x: 48, y: 148 }, finishes[0].day),
    svg("text", { class: "soft", x: 456, y: 148, "text-anchor": "end" }, finishes.at(-1).day),
  );
}

function deadlinesView(_, view) {
  const byNode = Map.groupBy(model.finishes, (finish) => finish.node);
  const record = (node, finishes) => ({ node, finishes, misses: finishes.filter((finish) => finish.miss) });
  const records = nodes
    .filter((node) => nightlyDeadline(node) != null && node.change !== "removed")
    .map((node) => record(node, byNode.get(node.index) ?? []));
  const missed = ({ node, day, end, miss }) =>
    html(
      "li",
      {},
      html("a", { href: address({ view: "night", night: day, task: nodes[node].id }) }, day),
      ` ${end == null ? "never finished" : clock(end)} · `,
      causeOf(miss),
    );
  const shareMissed = ({ misses, finishes }) => misses.length / (finishes.length || 1);
  const card = ({ node, finishes, misses }) => {
    const met = finishes.length - misses.length;
    const blamed = [...Map.groupBy(misses, ({ miss }) => miss.causes[0] ?? miss.why)]
      .sort((a, b) => b[1].length - a[1].length)
      .slice(0, 3);
    return html(
      "section",
      { class: "card" },
      html("h2", {}, linkTo(node)),
      html(
        "p",
        {},
        `Due ${clock(node.deadline)}. `,
        finishes.length
          ? html("b", {}, `Met ${met} of ${count(finishes.length, "time")} (${percent(met / finishes.length)}).`)
          : "It has no finished run in the history.",
        html("span", { class: "soft" }, node.owner && ` Owner: ${node.owner}`),
      ),
      finishes.length > 0 && finishesChart(node.deadline, finishes),
      blamed.length > 0 &&
        html(
          "p",
          {},
          "Most often to blame: ",
          separated(
            blamed.map(([blame, days]) => [nodes[blame] ? linkTo(nodes[blame]) : blame, ` (${days.length})`]),
            ", ",
          ),
        ),
      misses.length > 0 &&
        paged(
          misses.toSorted((a, b) => (b.end ?? 1e9) - (a.end ?? 1e9)),
          missed,
          3,
        ),
    );
  };
  const hourlyRecords = hourly().map((task) => () => hourlyCard(task));
  const words =
    records.length + hourlyRecords.length
      ? "The last 90 nights of each, the most often missed first: ● met, ✕ missed. Choose a night to see how it went."
      : "No task has a deadline. Give one a `deadline` in sqldag.yml.";
  view.append(
    html(
      "div",
      { class: "sheet" },
      html("p", { class: "soft" }, words),
      paged(
        records
          .sort((a, b) => shareMissed(b) - shareMissed(a))
          .map((own) => () => card(own))
          .concat(hourlyRecords),
        (draw) => draw(),
        24,
        html("div", { class: "cards" }),
      ),
    ),
  );
}
