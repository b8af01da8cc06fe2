// Each deadline's last finishes against its line.

function finishesChart(deadline, finishes) {
  const ends = finishes.map((finish) => finish.end ?? Infinity);
  // One finish a day late must not flatten all the others.
  const [low, high] = [Math.min(deadline, ...ends) - 10, Math.min(Math.max(deadline, ...ends), deadline + 360) + 10];
  const y = (time) => 130 - ((Math.min(time ?? high, high) - low) / (high - low)) * 124;
  const x = (index) => 52 + ((index + 0.5) / finishes.length) * 400;
  const mark = ({ day, end, blame }, index) => {
    const title = svg(
      "title",
      {},
      `${day}: ${end == null ? "never finished" : clock(end)}${blame == null ? "" : `, because of ${nodes[blame].id}`}`,
    );
    return blame == null
      ? svg("circle", { class: "met", cx: x(index), cy: y(end), r: 2.6 }, title)
      : svg("path", { class: "missed", d: `M${x(index) - 3},${y(end) - 3} l6,6 m0,-6 l-6,6` }, title);
  };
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
  const records = model.deadlines.map(({ node, finishes }) => ({
    node: nodes[node],
    finishes,
    misses: finishes.filter((finish) => finish.blame != null),
  }));
  const shareMissed = ({ misses, finishes }) => misses.length / (finishes.length || 1);
  const card = ({ node, finishes, misses }) => {
    const met = finishes.length - misses.length;
    const blamed = [...Map.groupBy(misses, (miss) => miss.blame)].sort((a, b) => b[1].length - a[1].length).slice(0, 3);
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
            blamed.map(([blame, days]) => [linkTo(nodes[blame]), ` (${days.length})`]),
            ", ",
          ),
        ),
    );
  };
  const words = records.length
    ? "The last 60 finishes of each, the most often missed first: ● met, ✕ missed."
    : "No task has a deadline. Give one a `deadline` in sqldag.yml.";
  view.append(
    html(
      "div",
      { class: "sheet" },
      html("p", { class: "soft" }, words),
      paged(
        records.sort((a, b) => shareMissed(b) - shareMissed(a)),
        card,
        24,
        html("div", { class: "cards" }),
      ),
    ),
  );
}
