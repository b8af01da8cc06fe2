// The address decides what is shown, so that any view can be pasted into a chat.

const MOST_MATCHES = 12;
const VIEWS = {
  graph: ["Graph", graphView],
  night: ["Night", nightView],
  deadlines: ["Deadlines", deadlinesView],
  findings: [`Findings (${model.findings.length})`, findingsView],
  sql: [null, sqlView],
};
const [view, tabs, search, matches] = ["view", "tabs", "search", "matches"].map((id) => document.getElementById(id));

/** By address, so that Back leads to the very place that was left. */
const visits = new Map();
const scrollers = () => [...view.querySelectorAll(".sheet, aside, #gantt")];

function show() {
  const place = currentPlace();
  visit.scrolled = scrollers().map((own) => own.scrollTop);
  visit = visits.get(location.hash) ?? { opened: [], scrolled: [] };
  visit.lists = 0;
  visits.set(location.hash, visit);
  showNight(place.night);
  const current = Object.hasOwn(VIEWS, place.view) ? place.view : "graph";
  const { activeElement: focused } = document;
  const hadFocus = view.contains(focused) || focused === search;
  for (const tab of tabs.children) {
    const { view } = tab.dataset;
    build(
      tab,
      { "aria-current": view === current && "page", href: address({ view, task: place.task, column: place.column }) },
      [],
    );
  }
  view.replaceChildren();
  VIEWS[current][1](place, view);
  visit.scrolled.forEach((top, index) => scrollers()[index]?.scrollTo({ top }));
  // The keyboard carries on from where it was.
  const same = focused.id && view.querySelector(`#${focused.id}`);
  const chosen = view.querySelector("#target, .chips [aria-current=true], .node.chosen");
  if (hadFocus) (same || chosen)?.focus({ preventScroll: true });
}

function matchesOf(typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (text) => words.every((word) => text.toLowerCase().includes(word));
  const closest = (found) =>
    found.sort((a, b) => fits(b.id) - fits(a.id) || a.id.length - b.id.length).slice(0, MOST_MATCHES);
  const found = closest(nodes.filter((node) => fits([node.id, node.path, node.owner, ...node.writes].join(" ")))).map(
    (node) => [node.id, traits(node), { task: node.id }],
  );
  const inColumns =
    found.length < MOST_MATCHES
      ? closest(columns().all.filter((column) => isNamed(column) && fits(column.id) && homeOf(column)))
      : [];
  const views = Object.keys(model.views)
    .filter(fits)
    .map((table) => [table, "view", { table }]);
  return [...found, ...views, ...inColumns.map((column) => [column.id, "column", { column: column.id }])].slice(
    0,
    MOST_MATCHES,
  );
}

function closeMatches() {
  matches.hidden = true;
  search.setAttribute("aria-expanded", false);
}

function pick(index) {
  [...matches.children].forEach((item, own) => item.setAttribute("aria-selected", own === index));
  search.setAttribute("aria-activedescendant", `match-${index}`);
}

search.addEventListener("input", () => {
  if (!search.value.trim()) return closeMatches();
  const item = ([text, note, place], index) =>
    html(
      "li",
      { id: `match-${index}`, role: "option" },
      html("a", { href: address(place), tabindex: -1, onclick: closeMatches }, text),
      " ",
      html("span", { class: "soft" }, note),
    );
  const items = matchesOf(search.value).map(item);
  const hint = { 0: "Nothing matches.", [MOST_MATCHES]: "Type more to narrow these." }[items.length];
  matches.replaceChildren(...items, ...(hint ? [html("li", { class: "soft" }, hint)] : []));
  matches.hidden = false;
  search.setAttribute("aria-expanded", true);
  pick(0);
});
search.addEventListener("keydown", (event) => {
  const items = [...matches.children];
  const index = items.findIndex((item) => item.ariaSelected === "true");
  const step = { ArrowDown: 1, ArrowUp: items.length - 1 }[event.key];
  if (matches.hidden || event.isComposing) return;
  if (step) {
    event.preventDefault();
    pick((index + step) % items.length);
  }
  if (event.key === "Enter") items[index].querySelector("a")?.click();
});
search.addEventListener("blur", closeMatches);
matches.addEventListener("mousedown", (event) => event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
    search.select();
  }
  if (event.key !== "Escape") return;
  if (event.target === search) search.blur();
  else view.querySelector(".stack > .bar > a")?.click();
});

let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.getElementById("theme").addEventListener("click", () => {
  isDark = !isDark;
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
});
document.getElementById("name").textContent = model.name;
tabs.append(
  ...Object.entries(VIEWS)
    .filter(([, [title]]) => title)
    .map(([name, [title]]) => html("a", { href: address({ view: name }), "data-view": name }, title)),
);
// A forecast, or a night that went wrong, is what the reader came for.
const isBadNight = model.night.late.length > 0 || model.night.bars.some((bar) => bar?.trouble);
const hasLateHours = model.night.date && hoursOn(model.night.date).some(({ late }) => late.length);
if ((isBadNight || hasLateHours || model.night.now != null) && !location.hash)
  history.replaceState(null, "", address({ view: "night" }));
addEventListener("hashchange", show);
addEventListener("resize", () => view.querySelector("#gantt") && show());
show();
