// The graph in layers: all of a small project, an overview of a large one, or the neighbourhood of a choice.

const WHOLE_NODES = 70;
const WHOLE_EDGES = 160;
const NEIGHBOURS = 18;
const BRANCHES = 9;
const MOST_GROUPS = 30;
/** Below this, the smaller text would be under 10 px. */
const MIN_SCALE = 0.91;
/** Of a picture of the core set, a route or a change. */
const PART_NODES = 60;

const isLarge = nodes.length > WHOLE_NODES || edges.length > WHOLE_EDGES;

/** By folder, or by depth where the names give no handful of folders. */
const groups = once(() => {
  const folder = (parts) => (node) => {
    const name = node.id.split(".").slice(0, -1).slice(0, parts).join(".") || "others";
    return node.source ? `sources in ${name}` : name;
  };
  const step = Math.ceil(nodes.reduce((most, node) => Math.max(most, node.depth), 1) / 10);
  const depth = (node) => {
    const last = Math.ceil(node.depth / step) * step;
    return node.source ? "sources" : step > 1 ? `depth ${last - step + 1} to ${last}` : `depth ${last}`;
  };
  return (
    [folder(2), folder(1)].map((key) => Map.groupBy(nodes, key)).find(({ size }) => size > 3 && size <= MOST_GROUPS) ??
    Map.groupBy(nodes, depth)
  );
});

function traits(node) {
  const forecast = node.bar?.forecast;
  const isOpen = forecast && forecast.state !== "success";
  const marks = [
    node.change?.toUpperCase(),
    forecast?.state === "failed" && "✕ FAILED",
    node.bar?.trouble && `✕ ${node.bar.trouble.toUpperCase()}`,
    isOpen && node.deadline != null && `${percent(forecast.late)} late`,
    node.core && "★ core",
    node.unreliable ? "⚠ unreliable source" : node.source && "source",
  ];
  const isHourly = node.cadence === "hourly";
  const due = node.deadline != null && (isHourly ? "with a deadline" : `due ${clock(node.deadline)}`);
  return [
    ...marks,
    node.cadence !== "daily" && node.cadence,
    due,
    node.readsItself && "↺",
    node.findings.length && `⚑ ${node.findings.length}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Whether a column of the path, in a table of the edge, goes into a column of the path that its reader writes. */
function carries(edge, lit) {
  const all = new Set([...lit.tables.values()].flat());
  const starts = edge.tables.flatMap((table) => lit.tables.get(table) ?? []);
  const passesOn = (column) => starts.includes(column) || !writersOf().has(column.table);
  const reached = reach(starts, (column) => (passesOn(column) ? column.below.filter((next) => all.has(next)) : []));
  return reached.some((column) => !starts.includes(column) && edge.to.writes.includes(column.table));
}

function pictureOf(shown, chosen, lit) {
  const boxes = new Map(
    [...shown].map((node) => {
      const carried =
        lit &&
        node.writes
          .flatMap((table) => lit.tables.get(table) ?? [])
          .filter(isNamed)
          .map((column) => column.name);
      const flags = {
        core: node.core,
        endangered: node.bar?.trouble || (node.deadline != null && node.bar?.forecast?.late > 0.5),
        unreliable: node.unreliable,
        [node.change]: node.change,
        chosen: node === chosen,
        lit: carried?.length,
        dim: lit && !carried.length,
      };
      return [
        node,
        {
          name: node.id,
          short: node.id.replace(/^daily\.(?=.*\.)/, ""),
          note: carried?.length ? carried.join(", ") : traits(node),
          flags,
          round: node.source,
          href: address({ task: node.id }),
        },
      ];
    }),
  );
  const arrow = (edge) => {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    const isLit = lit && carries(edge, lit);
    const flags = { earlier: edge.earlier, [edge.change]: edge.change, lit: isLit, dim: lit && !isLit };
    return {
      from,
      to,
      flags,
      label: edge.change ?? (edge.earlier ? edge.days : ""),
      title: `${edge.from.id} → ${edge.to.id}\n${edge.tables.join(", ")} (${edge.days})`,
    };
  };
  return {
    boxes: [...boxes.values()],
    arrows: [...shown].flatMap((node) => node.above.filter((edge) => boxes.has(edge.from)).map(arrow)),
  };
}

/** As many whole steps to one side as fit. A first step that does not is cut, its most important nodes kept. */
function side(starts, next, size) {
  const found = new Set(starts);
  for (let step = starts; step.length;) {
    const isFirst = step === starts;
    step = [...new Set(step.flatMap(next))].filter((node) => !found.has(node));
    if (step.length > BRANCHES * size || found.size - starts.length + step.length > NEIGHBOURS * size) {
      if (isFirst)
        step
          .sort(byImportance)
          .slice(0, BRANCHES * size)
          .forEach((node) => found.add(node));
      break;
    }
    step.forEach((node) => found.add(node));
  }
  return [...found];
}

const importance = (node) =>
  8 * !!node.change + 4 * (node.deadline != null) + 2 * !!(node.core || node.unreliable) + !!node.findings.length;
const byImportance = (a, b) => importance(b) - importance(a) || a.index - b.index;

/** The columns that a column's values come from and go to. */
function pathOf(column) {
  const [above, below, all] = ["madeFrom", "below", "above"].map((way) => reach([column], (own) => own[way]).slice(1));
  const sources = new Set(above);
  const conditions = all.filter((own) => isNamed(own) && !sources.has(own));
  return { column, above, below, conditions, tables: Map.groupBy([column, ...above, ...below], (own) => own.table) };
}

function neighbourhood(node, lit, size) {
  const onPath = (next) => (own) => next(own).filter((other) => other.writes.some((table) => lit.tables.has(table)));
  const ways = [inputsOf, readersOf];
  const around = lit
    ? ways.flatMap((next) => [...reach([node], onPath(next)).slice(0, NEIGHBOURS * size), ...next(node).slice(0, 4)])
    : ways.flatMap((next) => side([node], next, size));
  const chains = lit ? [] : node.findings.flatMap((finding) => finding.chain ?? []).slice(0, NEIGHBOURS);
  const gone = [...node.above, ...node.below]
    .filter((edge) => !isPresent(edge))
    .flatMap((edge) => [edge.from, edge.to]);
  const shown = new Set([...around, ...gone, ...chains.map((id) => nodeById.get(id)).filter(Boolean)]);
  const all = new Set(ways.flatMap((next) => reach([node], lit ? onPath(next) : next)));
  const hidden = [...all].filter((own) => !shown.has(own)).length;
  const caption = lit ? `The path of ${lit.column.id}` : `Above and below ${node.id}`;
  return {
    ...pictureOf(shown, node, lit),
    caption,
    hidden,
  };
}

function overview(chosen) {
  const boxOf = new Map();
  const boxes = [...groups()].map(([name, members]) => {
    const tally = (words, test) => members.some(test) && `${members.filter(test).length} ${words}`;
    const notes = [
      count(members.length, members[0].source ? "table" : "task"),
      tally("★", (node) => node.core),
      tally("⚠", (node) => node.unreliable),
      tally("⚑", (node) => node.findings.length),
    ];
    const box = {
      name,
      note: notes.filter(Boolean).join(" · "),
      flags: { chosen: name === chosen },
      round: members[0].source,
      href: address({ group: name }),
      members,
    };
    members.forEach((node) => boxOf.set(node, box));
    return box;
  });
  const arrows = boxes.flatMap((to) => {
    const inputs = Map.groupBy(to.members.flatMap(inputsOf), (node) => boxOf.get(node));
    const strongest = [...inputs]
      .filter(([from]) => from !== to)
      .sort((a, b) => b[1].length - a[1].length)
      .slice(0, 2);
    return strongest.map(([from, all]) => ({
      from,
      to,
      flags: {},
      label: all.length.toLocaleString("en"),
      title: count(all.length, "edge"),
    }));
  });
  return {
    boxes,
    arrows,
    caption: "Each group with its two main inputs, and the number of edges. Choose a group, or search.",
  };
}

/** The first of some nodes, as many as fit. */
function part(wanted, caption, size, chosen) {
  const all = [...new Set(wanted)];
  const shown = all.slice(0, PART_NODES * size);
  return { ...pictureOf(new Set(shown), chosen), caption, hidden: all.length - shown.length };
}

/** What is new or gone comes before what is only edited. */
function changePicture(size) {
  const changed = nodes
    .filter((node) => node.change)
    .sort((a, b) => (a.change === "changed") - (b.change === "changed"));
  const ends = edges.filter((edge) => edge.change).flatMap((edge) => [edge.from, edge.to]);
  const around = [...side(changed, readersOf, size), ...changed.flatMap(inputsOf).slice(0, BRANCHES * size)];
  return part([...changed, ...ends, ...around], "The change and what lies around it", size);
}

function corePicture(size) {
  const marked = nodes.filter((node) => node.core).sort(byImportance);
  return part(
    reach(
      marked.filter((node) => !readersOf(node).some((reader) => reader.core)),
      inputsOf,
    ).concat(marked),
    "The core set and its sources",
    size,
  );
}

function routePicture(source, size) {
  const sameRun = (way, end) => (node) =>
    node[way].filter((edge) => isPresent(edge) && !edge.earlier).map((edge) => edge[end]);
  const below = reach([source], sameRun("below", "to"));
  const due = below.filter((node) => node.deadline != null);
  const core = below.filter((node) => node.core);
  const above = new Set(reach([...due, ...core], sameRun("above", "from")));
  return part(
    [source, ...below.filter((node) => above.has(node))],
    `From ${source.id} to ${count(due.length, "deadline")} and ${count(core.length, "core task")}`,
    size,
    source,
  );
}

function draw({ boxes, arrows }) {
  const layout = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    nodesep: 14,
    edgesep: 10,
    ranksep: 64,
    marginx: 12,
    marginy: 12,
  });
  boxes.forEach((box, index) => {
    [box.key, box.text, box.note] = [String(index), fitted(box.short ?? box.name, 280), fitted(box.note, 280)];
    layout.setNode(
      box.key,
      Object.assign(box, {
        width: Math.max(widthOf(box.text), widthOf(box.note, "11px system-ui, sans-serif")) + 20,
        height: box.note ? 40 : 28,
      }),
    );
  });
  arrows.forEach((arrow) =>
    layout.setEdge(
      arrow.from.key,
      arrow.to.key,
      Object.assign(arrow, arrow.label && { width: widthOf(arrow.label) * 0.8, height: 12, labelpos: "c" }),
    ),
  );
  dagre.layout(layout);
  const widths = new Map();
  // One width for a layer, so that no edge passes behind a wider neighbour.
  for (const layer of Map.groupBy(boxes, (box) => Math.round(box.x)).values()) {
    const width = Math.max(...layer.map((box) => box.width));
    layer.forEach((box) => (box.width = width));
    widths.set(Math.round(layer[0].x), width);
  }
  // Level at both ends of each stretch, and level all along a layer that the edge passes.
  const curve = ({ from, to, points, label }) => {
    const way = Math.sign(to.x - from.x);
    const passed = points.slice(1, -1).flatMap(({ x, y }) => {
      const half = (way * (widths.get(Math.round(x)) ?? 0)) / 2;
      // Between layers, the layout has left room for the label.
      return half
        ? [
            { x: x - half, y },
            { x: x + half, y },
          ]
        : label
          ? [{ x, y }]
          : [];
    });
    const spread = (box, toward) => box.y + Math.max(-1, Math.min(1, (toward.y - box.y) / 150)) * (box.height / 2 - 9);
    const through = [
      { x: from.x + (way * from.width) / 2, y: spread(from, passed[0] ?? to) },
      ...passed,
      { x: to.x - way * (to.width / 2 + 7), y: spread(to, passed.at(-1) ?? from) },
    ];
    const stretch = ({ x, y }, index) =>
      `C${(through[index].x + x) / 2},${through[index].y} ${(through[index].x + x) / 2},${y} ${x},${y}`;
    return `M${through[0].x},${through[0].y} ${through.slice(1).map(stretch).join(" ")} h${way * 7}`;
  };
  const drawArrow = (arrow) => [
    svg(
      "path",
      { class: `edge ${classes(arrow.flags)}`, d: curve(arrow), "marker-end": "url(#head)" },
      svg("title", {}, arrow.title),
    ),
    arrow.label &&
      svg(
        "text",
        {
          class: `soft ${classes({ dim: arrow.flags.dim })}`,
          x: arrow.x,
          y: arrow.y - 4,
          "text-anchor": "middle",
          stroke: "var(--paper)",
          "stroke-width": 4,
          "paint-order": "stroke",
        },
        arrow.label,
      ),
  ];
  const drawBox = ({ x, y, width, height, ...box }) =>
    svg(
      "a",
      { class: `node ${classes(box.flags)}`, href: box.href, "aria-label": `${box.name} ${box.note}`.trim() },
      svg("title", {}, box.name),
      svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: box.round ? height / 2 : 4 }),
      svg("text", { class: "name", x, y: y + (box.note ? -3 : 4), "text-anchor": "middle" }, box.text),
      svg("text", { class: "soft", x, y: y + 12, "text-anchor": "middle" }, box.note),
    );
  const head = svg(
    "marker",
    { id: "head", markerWidth: 8, markerHeight: 8, refX: 8, refY: 4, orient: "auto", markerUnits: "userSpaceOnUse" },
    svg("path", { d: "M0,0 L8,4 L0,8 z" }),
  );
  const { width, height } = layout.graph();
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}` },
    head,
    arrows.map(drawArrow),
    boxes.toSorted((a, b) => a.x - b.x || a.y - b.y).map(drawBox),
  );
}

function graphView(place, view) {
  const column = place.column && columns().all.find((own) => own.id === place.column);
  const table = isView(place.table) ? place.table : column && isView(column.table) && !place.task && column.table;
  const inView = table && columns().byTable.get(table)?.find(homeOf);
  const node = nodeById.get(place.task) ?? ((column || inView) && homeOf(column || inView));
  const lit = node && column && pathOf(column);
  const size = Math.max(1, +place.size || 1);
  const showsChange = !place.whole && !place.group && nodes.some((own) => own.change);
  const pictures = [
    [node && place.route, () => routePicture(node, size)],
    [node, () => neighbourhood(node, lit, size)],
    [place.core && nodes.some((own) => own.core), () => corePicture(size)],
    [showsChange, () => changePicture(size)],
    [isLarge, () => overview(place.group)],
    [true, () => ({ ...pictureOf(nodes), caption: "The whole graph. Choose a task, or search." })],
  ];
  const picture = pictures.find(([applies]) => applies)[1]();
  const more =
    picture.hidden > 0 &&
    html("a", { href: address({ ...place, size: size * 2 }) }, `Show more (${count(picture.hidden, "node")} left)`);
  const core =
    !place.core && nodes.some((own) => own.core) && html("a", { href: address({ core: 1 }) }, "★ Only the core set");
  const drawing = draw(picture);
  const pan = (event) =>
    event.buttons === 1 && event.pointerType === "mouse" && canvas.scrollBy(-event.movementX, -event.movementY);
  const canvas = html("div", { id: "canvas", onpointermove: pan }, drawing);
  const { width, height } = drawing.viewBox.baseVal;
  let scale;
  const zoom = (to) => build(drawing, { width: width * (scale = to), height: height * to }, []);
  const fit = () => Math.min(1.15, (canvas.clientWidth - 4) / width, (canvas.clientHeight - 4) / height);
  const button = (text, label, onclick) => html("button", { "aria-label": label, onclick }, text);
  const buttons = [
    button("−", "Zoom out", () => zoom(scale / 1.25)),
    " ",
    button("+", "Zoom in", () => zoom(scale * 1.25)),
    " ",
    button("Fit", "Fit", () => zoom(fit())),
  ];
  const sample = (kind) => svg("path", { class: `edge ${kind}`, d: "M0,7 H26" });
  const key = legend([
    [sample(""), "same run"],
    [sample("earlier"), "earlier run"],
    [null, "★ core set"],
    [null, "⚠ unreliable source"],
    [null, "↺ reads its own earlier run"],
    [null, "⚑ findings"],
  ]);
  const back =
    (node || showsChange || place.core) &&
    html("a", { href: address({ whole: 1 }) }, isLarge ? "← Overview" : "← Whole graph");
  const panel = table
    ? viewDetails(table, lit)
    : node
      ? nodeDetails(node, lit)
      : isLarge && groups().has(place.group)
        ? groupDetails(place.group)
        : summary(place);
  view.append(
    html(
      "div",
      { class: "stack" },
      html(
        "div",
        { class: "bar" },
        back,
        place.core && !nodes.some((own) => own.core) && html("span", { class: "warning" }, "No task is marked `core`."),
        html("span", { class: "soft" }, picture.caption),
        more,
        html("span", { class: "end" }, core, " ", buttons),
      ),
      canvas,
      key,
    ),
    html("aside", { tabindex: -1 }, panel),
  );
  zoom(Math.max(MIN_SCALE, fit()));
  const wanted = [".chosen", ".new, .changed, .renamed, .removed", ".core"].map((kind) => [
    ...drawing.querySelectorAll(`.node:is(${kind})`),
  ]);
  centreOn(wanted.find((own) => own.length) ?? [], canvas);
}

/** Where not all of the boxes fit, the last ones win, since the graph leads up to those. */
function centreOn(boxes, canvas) {
  if (!boxes.length) return;
  const frame = canvas.getBoundingClientRect();
  const all = boxes.map((box) => box.getBoundingClientRect());
  const [left, right] = [Math.min(...all.map((own) => own.left)), Math.max(...all.map((own) => own.right))];
  const last = all.filter((own) => own.left > right - frame.width);
  const [top, bottom] = [Math.min(...last.map((own) => own.top)), Math.max(...last.map((own) => own.bottom))];
  const middle = Math.max((left + right) / 2, right + 24 - canvas.clientWidth / 2);
  canvas.scrollBy(middle - frame.left - canvas.clientWidth / 2, (top + bottom - frame.top - frame.bottom) / 2);
}
