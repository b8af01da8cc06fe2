// A night in words: what became of its deadlines, and why.

const hasFailed = (node) => node.bar?.trouble && node.bar.trouble !== "blocked";
/** The deadline of a task whose run is the night's. Each hour of an hourly task has its own. */
const nightlyDeadline = (node) => (node.cadence === "hourly" ? null : node.deadline);
const someOf = (own) => [
  separated(own.slice(0, LISTED).map(linkTo), ", "),
  own.length > LISTED && ` and ${own.length - LISTED} more`,
];

function pastOutcome({ node, end, miss }) {
  const unfinished = night.now == null ? "never finished" : "has not finished";
  const outcome = end == null ? unfinished : `finished at ${clock(end)}`;
  return [linkTo(nodes[node]), `, due ${clock(nodes[node].deadline)}, ${outcome}. Cause: `, causeOf(miss)];
}

function risk(node) {
  const { end, forecast } = node.bar;
  const outcomes = {
    success: `finished at ${clock(end)}`,
    blocked: "cannot finish until somebody acts",
    failed: "has failed",
  };
  const chance = night.now > node.deadline ? "is late" : `is ${percent(forecast.late)} likely to be late`;
  const outcome = outcomes[forecast.state] ?? `${chance}, expected at ${clock(end)}`;
  return [linkTo(node), `, due ${clock(node.deadline)}, ${outcome}`, forecast.why && [". Cause: ", causeOf(forecast)]];
}

/** Each deadline in trouble, with its cause and the line that tells of it alone. */
function troubles() {
  const past = night.late.map((late) => ({ node: nodes[late.node], cause: late.miss, line: pastOutcome(late) }));
  const isAtRisk = ({ forecast }) => forecast && (forecast.late > 0.5 || forecast.state === "blocked");
  const atRisk = nodes.filter((node) => nightlyDeadline(node) != null && node.bar && isAtRisk(node.bar));
  return [...past, ...atRisk.map((node) => ({ node, cause: node.bar.forecast, line: risk(node) }))];
}

function verdict(troubled, lateHours) {
  const isForecast = nodes.some((node) => node.bar?.forecast);
  if (night.staleSince) return `The history has no row since ${night.staleSince}, so what follows may not be true.`;
  if (isForecast && troubled.length) return `${count(troubled.length, "deadline")} in danger or missed.`;
  if (isForecast) return "No deadline of the night is likely to be missed.";
  if (!night.day || troubled.length || lateHours || nodes.some(hasFailed)) return null;
  return night.now == null
    ? "Every deadline of the night was met."
    : `The history ends at ${clock(night.now)}, with this night still under way. No deadline is missed so far.`;
}

/** The chosen deadline comes first, then what has failed, and then the other deadlines by their cause. */
function story(target) {
  const troubled = troubles();
  const hours = hoursOn(night.date).sort((a, b) => b.late.length - a.late.length);
  const blocked = (node) =>
    reach([node], (own) => readersOf(own).filter((reader) => reader.bar?.trouble === "blocked")).length - 1;
  const failure = (node) => [
    linkTo(node),
    `: ${node.bar.trouble}`,
    blocked(node) > 0 && `, which blocked ${count(blocked(node), "task")}`,
  ];
  const chosen = troubled.find(({ node }) => node === target)?.line;
  const isOpen = nightlyDeadline(target) != null && target.bar.forecast;
  const others = troubled.filter(({ node }) => node !== target);
  const byCause = [...Map.groupBy(others, ({ cause }) => cause.causes[0] ?? cause.why).values()];
  const group = (own) =>
    own.length === 1
      ? own[0].line
      : [`${count(own.length, "deadline")}, cause `, causeOf(own[0].cause), ": ", someOf(own.map(({ node }) => node))];
  const lines = [
    chosen ?? (isOpen && risk(target)),
    ...nodes.filter(hasFailed).map(failure),
    ...byCause.sort((a, b) => b.length - a.length).map(group),
    ...hours.map(hourStrip),
    ...night.windows.map(([from, to, chain]) => [
      `Few tasks run from ${clock(from)} to ${clock(to)}: `,
      separated(
        chain.slice(0, LISTED).map((node) => linkTo(nodes[node])),
        " → ",
      ),
    ]),
  ];
  const words = verdict(troubled, hours[0]?.late.length);
  return html(
    "div",
    { id: "story" },
    words && html("p", {}, html("b", {}, words)),
    listOf(lines.filter(Boolean), (line) => line, 8),
  );
}
