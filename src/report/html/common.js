// The data, and the few helpers that every view uses. Text only ever enters the page as text nodes.

const data = (id) => JSON.parse(document.getElementById(id).textContent);
const once = (make) => {
  let value;
  return () => (value ??= make());
};

const model = data("model");
const { nodes } = model;
const edges = model.bundles.flatMap(({ earlier, days, tables, change, ...ends }) =>
  ends.from.flatMap((from) =>
    ends.to.map((to) => ({ from: nodes[from], to: nodes[to], earlier, days, tables, change })),
  ),
);
const files = once(() => data("files"));
const pastNights = once(() => data("nights"));

nodes.forEach((node, index) => Object.assign(node, { index, above: [], below: [], findings: [] }));

/** The night that every view shows: one of the history's, or else the one that the report was made for. */
let night;
function showNight(day) {
  night = day && Object.hasOwn(pastNights(), day) ? pastNights()[day] : model.night;
  for (const node of nodes) node.bar = night.bars[node.index];
}
for (const edge of edges) {
  if (edge.from === edge.to) edge.to.readsItself = true;
  else {
    edge.to.above.push(edge);
    edge.from.below.push(edge);
  }
}
for (const finding of model.findings) nodes[finding.node]?.findings.push(finding);
const nodeById = new Map(nodes.toReversed().map((node) => [node.id, node]));

/** A column with no name stands for which rows its table has. */
const isNamed = (column) => column.name !== "";
const columns = once(() => {
  const { names, values, conditions } = data("columns");
  const column = ([table, name]) => ({ table, name, id: `${table}.${name}`, above: [], below: [], madeFrom: [] });
  const all = names.map(column);
  for (const [from, to] of [...values, ...conditions]) {
    all[to].above.push(all[from]);
    all[from].below.push(all[to]);
  }
  for (const [from, to] of values) all[to].madeFrom.push(all[from]);
  return { all, byTable: Map.groupBy(all.filter(isNamed), (column) => column.table) };
});
const writersOf = once(() =>
  Map.groupBy(
    nodes.flatMap((node) => node.writes.map((table) => ({ table, node }))),
    (own) => own.table,
  ),
);

/** The node that writes a column; for a view's, the nearest one above it. */
const homeOf = (column) =>
  reach([column], (own) => own.above)
    .map((own) => writersOf().get(own.table)?.[0].node)
    .find(Boolean);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const classes = (flags) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");

/** A night that has been chosen stays chosen. */
function address(place) {
  const entries = Object.entries({ night: night === model.night ? null : night?.day, ...place });
  return "#" + new URLSearchParams(entries.filter(([, value]) => value != null));
}
const currentPlace = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const fileLink = (file, line, task, text) => html("a", { href: address({ view: "sql", file, line, task }) }, text);
const linkTo = (node) => html("a", { href: address({ task: node.id }) }, node.id);
const separated = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(share * 100)}%`;
/** The hours run on past 24, as deadlines are written, until a time lies so late that it needs its day. */
function clock(minutes) {
  const days = Math.floor(minutes / 1440);
  if (days < 0 || minutes >= 36 * 60)
    return `${clock(minutes - days * 1440)} ${days < 0 ? "−" : "+"}${Math.abs(days)}d`;
  return [minutes / 60, minutes % 60].map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
}

const causeOf = ({ causes, why }) =>
  causes.length
    ? separated(
        causes.map((cause) => linkTo(nodes[cause])),
        ", ",
      )
    : why;

/** What the reader has done in the view that is shown: how far each of its lists is opened, and where it is scrolled to. */
let visit = { opened: [], lists: 0, scrolled: [] };

/** A long list, shown a part at a time. */
function paged(items, draw, size, list = html("ul", {})) {
  const { opened } = visit;
  const number = visit.lists++;
  let shown = 0;
  const more = html("button", { onclick: () => extend(size) });
  const extend = (by) => {
    list.append(...items.slice(shown, (shown += by)).map(draw));
    opened[number] = shown;
    more.textContent = `Show more (${items.length - shown} left)`;
    more.hidden = shown >= items.length;
  };
  extend(opened[number] ?? size);
  return [list, more];
}

/** Everything that `next` leads to from `starts`, nearest first. */
function reach(starts, next) {
  const found = new Set(starts);
  for (const item of found) for (const other of next(item)) found.add(other);
  return [...found];
}
const isPresent = (edge) => edge.change !== "removed";
const inputsOf = (node) => node.above.filter(isPresent).map((edge) => edge.from);
const readersOf = (node) => node.below.filter(isPresent).map((edge) => edge.to);

const ruler = document.createElement("canvas").getContext("2d");
function widthOf(text, font = "600 13px system-ui, sans-serif") {
  ruler.font = font;
  return ruler.measureText(text).width;
}

/** The end of a name tells most, so its start gives way. */
function fitted(text, width) {
  let rest = [...text].slice(-80);
  if (widthOf(text) <= width) return text;
  while (rest.length && widthOf("…" + rest.join("")) > width) rest = rest.slice(1);
  return "…" + rest.join("");
}

/** Round times between two, at most `most` of them. */
function ticks(first, last, most) {
  const step =
    [5, 10, 15, 30, 60, 120, 240, 480].find((step) => (last - first) / step <= most) ??
    Math.ceil((last - first) / most / 1440) * 1440;
  const start = Math.ceil(first / step) * step;
  return Array.from({ length: Math.floor((last - start) / step) + 1 }, (_, index) => start + index * step);
}

const legend = (entries) =>
  html(
    "div",
    { class: "bar legend" },
    entries.map(([shape, words]) => html("span", {}, shape && svg("svg", { width: 26, height: 14 }, shape), words)),
  );
