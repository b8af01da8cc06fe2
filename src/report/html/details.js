// The panel beside the graph.

const LISTED = 12;

const section = (title, ...content) => [html("h3", {}, title), content];
const listOf = (items, draw, size = LISTED) => paged(items, (item) => html("li", {}, draw(item)), size);
const withTraits = (node) => [linkTo(node), " ", html("span", { class: "soft" }, traits(node))];
const isView = (table) => Object.hasOwn(model.views, table);
const placeOfTable = (table) => (isView(table) ? { table } : { task: writersOf().get(table)?.[0].node.id });
const facts = (pairs) =>
  html(
    "dl",
    {},
    pairs.filter(([, value]) => value).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );

/** A link to whatever a name in the review stands for: a task, a place in a file, a table or a column. */
function linkToName(name) {
  const [, path, line] = name.match(/^(.*?)(?::(\d+))?(?::\d+)?$/s);
  const link = (place) => html("a", { href: address(place) }, name);
  if (nodeById.has(name)) return linkTo(nodeById.get(name));
  if (isKnownFile(path)) return fileLink(path, line, null, name);
  if (isView(name) || writersOf().has(name)) return link(placeOfTable(name));
  return columns().all.some((column) => column.id === name && homeOf(column)) ? link({ column: name }) : name;
}

function changeLine(line) {
  const parts = line.split("\0").map((part, index) => (index % 2 ? linkToName(part) : part));
  const settings = line.startsWith("settings changed") && [" ", fileLink("sqldag.yml", null, null, "Show the lines")];
  return html("p", { class: "finding" }, parts, settings);
}

/** The other files that a task rests on. Those that the change has edited are shown in full. */
function otherFiles(node) {
  const paths = (files().used[node.index] ?? []).filter(isKnownFile);
  const changed = paths.filter((path) => Object.hasOwn(files().before, path));
  const link = (path) => fileLink(path, null, node.id, path);
  return [
    changed.map((path) => [html("h3", {}, "Changed: ", link(path)), listing(path)]),
    paths.length > 0 && section("Files that it uses", listOf(paths, link)),
  ];
}

function summary(place) {
  const present = nodes.filter((node) => node.change !== "removed");
  const number = (test) => present.filter(test).length.toLocaleString("en");
  const due = present.filter((node) => node.deadline != null).sort((a, b) => a.deadline - b.deadline);
  const unreliable = present.filter((node) => node.unreliable);
  const change = model.change?.map(([title, lines]) => section(title, listOf(lines, changeLine)));
  return [
    (place.task ?? place.column) && html("p", { class: "error" }, `This report has no ${place.task ?? place.column}.`),
    night.caution && html("p", { class: "warning" }, night.caution),
    change && [
      html("h2", {}, "The change"),
      change.length ? change : html("p", {}, "No change to tasks, edges or deadlines."),
      html("br", {}),
    ],
    html("h2", {}, model.name),
    facts([
      ["Tasks", number((node) => !node.source)],
      [
        "In the core set",
        present.some((node) => node.core)
          ? html(
              "a",
              { href: address({ core: 1 }) },
              number((node) => node.core),
            )
          : "no task",
      ],
      ["Sources", number((node) => node.source)],
      ["Time zone", model.zone],
      [
        "Forecast",
        !night.day && night.now != null && html("a", { href: address({ view: "night" }) }, `as of ${clock(night.now)}`),
      ],
    ]),
    due.length > 0 && section("Deadlines", listOf(due, withTraits)),
    unreliable.length > 0 && section("Unreliable sources", listOf(unreliable, linkTo)),
  ];
}

function groupDetails(name) {
  return [html("h2", {}, name), listOf(groups().get(name).toSorted(byImportance), withTraits, 50)];
}

function timingFacts({ bar, source, deadline }) {
  if (!bar) return [["Night", "not due on the night shown"]];
  const { forecast } = bar;
  return [
    ["Usually takes", !source && bar.takes + (bar.guess ? " (a guess)" : "")],
    [
      source ? (night.now != null && bar.end > night.now ? "Not here yet; expected" : "Arrives") : "Runs",
      bar.trouble?.match(/blocked|never/) || forecast?.state === "blocked"
        ? null
        : source
          ? clock(bar.end)
          : `${clock(bar.start)} to ${clock(bar.end)}`,
    ],
    ["Latest start", bar.latestStart != null && clock(bar.latestStart)],
    ["Deadline", deadline != null && clock(deadline)],
    ["Forecast", forecast && `${forecast.state}, ${percent(forecast.late)} likely to be late`],
    ["Cause", forecast?.why && causeOf(forecast)],
    ["Trouble", bar.trouble],
    ["Failed attempts", bar.failures?.map((times) => times.map(clock).join("–")).join(", ")],
  ];
}

function columnDetails(node, lit) {
  const chip = (column) =>
    html(
      "a",
      {
        href: address({
          ...(node.id ? { task: node.id } : { table: column.table }),
          column: column === lit?.column ? null : column.id,
        }),
        "aria-current": column === lit?.column,
      },
      column.name,
    );
  const link = (column) =>
    html("a", { href: address({ ...placeOfTable(column.table), column: column.id }) }, column.id);
  const known = node.writes.map((table) => [table, columns().byTable.get(table)]).filter(([, own]) => own);
  const way = (title, found) =>
    section(title, found.length ? listOf(found, link) : html("p", { class: "soft" }, "No other column."));
  return [
    known.map(([table, own]) => section(`Columns of ${table}`, html("div", { class: "chips" }, own.map(chip)))),
    lit && [
      way(`${lit.column.name} comes from`, lit.above.filter(isNamed)),
      lit.conditions.length > 0 &&
        section("Its rows are filtered, joined or grouped by", listOf(lit.conditions, link, 4)),
      way(`${lit.column.name} feeds or filters`, lit.below.filter(isNamed)),
    ],
  ];
}

const sqlOf = (path, task) => [html("p", {}, fileLink(path, null, task, "Open it in full width")), listing(path)];

function viewDetails(name, lit) {
  const own = columns().byTable.get(name) ?? [];
  const around = (way) =>
    [
      ...new Set(reach(own, (column) => (column.table === name ? column[way] : [])).map((column) => column.table)),
    ].filter((table) => table !== name);
  const link = (table) => html("a", { href: address(placeOfTable(table)) }, table);
  return [
    html("h2", {}, name),
    html("p", { class: "soft" }, "view"),
    columnDetails({ writes: [name] }, lit),
    section("Reads", listOf(around("above"), link)),
    section("Used by", listOf(around("below"), link)),
    section("SQL", sqlOf(model.views[name])),
  ];
}

function nodeDetails(node, lit) {
  const neighbours = (title, own, end, next) => {
    const draw = (edge) => [
      linkTo(edge[end]),
      html("span", { class: "soft" }, ` ${[edge.change, edge.days].filter(Boolean).join(", ")}`),
    ];
    return (
      own.length > 0 &&
      section(
        `${title} (${own.filter(isPresent).length} directly, ${(reach([node], next).length - 1).toLocaleString("en")} in all)`,
        listOf(own, draw),
      )
    );
  };
  const isThere = node.change !== "removed";
  return [
    html("h2", {}, node.id),
    html("p", { class: "soft" }, traits(node)),
    facts([
      ["Owner", node.owner],
      ["Script", node.path],
      ["Command", node.command],
      ["Writes", !node.source && node.writes.join(", ")],
      ...(isThere ? timingFacts(node) : []),
    ]),
    node.bar && html("a", { href: address({ view: "night", task: node.id }) }, "Its critical path in the night"),
    node.unreliable &&
      html(
        "p",
        {},
        html("a", { href: address({ task: node.id, route: 1 }) }, "Its route to the deadlines that it endangers"),
      ),
    columnDetails(node, lit),
    node.findings.length > 0 && section("Findings", paged(node.findings, findingItem, LISTED)),
    neighbours("Above", node.above, "from", inputsOf),
    neighbours("Below", node.below, "to", readersOf),
    node.path && section("SQL", sqlOf(node.path, node.id)),
    otherFiles(node),
  ];
}
