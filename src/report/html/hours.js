// The hours of the hourly tasks, each against its own deadline.

/** For each hourly task with a deadline: its node, that deadline in minutes, and its hours by day. */
const hourly = once(() =>
  data("hours").map(({ node, deadline, days }) => ({
    node: nodes[node],
    deadline,
    days: new Map(
      Object.entries(days).map(([day, hours]) => [
        day,
        hours.map(([at, took]) => ({ day, at, took, isLate: took == null || took > deadline })),
      ]),
    ),
  })),
);

const hourWords = ({ at, took }) => `${clock(at)} ${took == null ? "never finished" : `took ${took} min`}`;

/** The hourly tasks that have hours on a day, each with those hours and the late ones among them. */
const hoursOn = (day) =>
  hourly()
    .map(({ days, ...task }) => ({ ...task, hours: days.get(day) ?? [] }))
    .filter(({ hours }) => hours.length)
    .map((task) => ({ ...task, late: task.hours.filter((hour) => hour.isLate) }));

function hourStrip({ node, deadline, hours, late }) {
  const cell = (hour) =>
    html(
      "span",
      { class: classes({ hour: true, late: hour.isLate }), title: hourWords(hour) },
      (hour.isLate ? "✕" : "") + clock(hour.at).slice(0, 2),
    );
  const verdict = late.length
    ? `${count(late.length, "hour")} late (${late.map(hourWords).join(", ")})`
    : `${count(hours.length, "hour")}, all in time`;
  return [linkTo(node), `, due ${deadline} min after each hour's start: ${verdict} `, hours.map(cell)];
}

function hourlyCard({ node, deadline, days }) {
  const hours = [...days.values()].flat();
  const late = hours.filter((hour) => hour.isLate);
  const met = hours.length - late.length;
  const [width, height] = [400 / Math.max(days.size, 1), 5];
  const cells = [...days].map(([day, own], column) =>
    svg(
      "a",
      { href: address({ view: "night", night: day }), tabindex: -1 },
      own.map((hour) =>
        svg(
          "rect",
          {
            class: hour.isLate ? "failure" : "kept",
            x: 52 + column * width,
            y: 4 + Math.floor(hour.at / 60) * height,
            width: width * 0.85,
            height: height - 1,
          },
          svg("title", {}, `${day} ${hourWords(hour)}`),
        ),
      ),
    ),
  );
  const label = (x, y, anchor, text) => svg("text", { class: "soft", x, y, "text-anchor": anchor }, text);
  const missed = (hour) =>
    html("li", {}, html("a", { href: address({ view: "night", night: hour.day }) }, hour.day), ` ${hourWords(hour)}`);
  return html(
    "section",
    { class: "card" },
    html("h2", {}, linkTo(node)),
    html(
      "p",
      {},
      `Due ${deadline} min after each hour's start. `,
      hours.length
        ? html("b", {}, `Met ${met} of ${count(hours.length, "hour")} (${percent(met / hours.length)}).`)
        : "It has no finished run in the history.",
      html("span", { class: "soft" }, node.owner && ` Owner: ${node.owner}`),
    ),
    hours.length > 0 &&
      svg(
        "svg",
        { viewBox: "0 0 460 144", role: "img", "aria-label": "Each hour of each day, with the late ones marked" },
        [0, 6, 12, 18].map((hour) => label(46, 12 + hour * height, "end", clock(hour * 60))),
        cells,
        label(48, 140, "start", hours[0].day),
        label(456, 140, "end", hours.at(-1).day),
      ),
    late.length > 0 && paged(late.toReversed(), missed, 3),
  );
}
