// A script in full width, with its line numbers, its findings, and what a change did to it.

const LINES_AT_ONCE = 2000;

/** The lines of both texts in order, each with its number now and whether it is `added` or `removed`. */
function changedLines(before, after) {
  const left = (lines) => new Map([...Map.groupBy(lines, (line) => line)].map(([line, all]) => [line, all.length]));
  const [inBefore, inAfter, lines] = [left(before), left(after), []];
  const take = (counts, line) => counts.set(line, counts.get(line) - 1);
  let old = 0;
  after.forEach((text, index) => {
    while (old < before.length && before[old] !== text && (inBefore.get(text) > 0 || !inAfter.get(before[old]))) {
      if (inAfter.get(before[old]) && before.indexOf(text, old) - old > after.indexOf(before[old], index) - index)
        break;
      lines.push({ text: before[old], change: "removed" });
      take(inBefore, before[old++]);
    }
    const isKept = before[old] === text;
    if (isKept) take(inBefore, before[old++]);
    take(inAfter, text);
    lines.push({ text, number: index + 1, change: isKept ? null : "added" });
  });
  return [...lines, ...before.slice(old).map((text) => ({ text, change: "removed" }))];
}

const isKnownFile = (path) => Object.hasOwn(files().now, path) || Object.hasOwn(files().before, path);

function listing(path, wanted) {
  const [now, before] = [files().now[path], files().before[path]].map((text) => text?.trimEnd().split("\n"));
  const isPartial = files().partial.includes(path);
  const lines = changedLines(before ?? now, now ?? []).filter(({ text }) => !isPartial || /[^\s…]/.test(text));
  const findings = Map.groupBy(
    model.findings.filter((finding) => finding.path === path),
    (finding) => finding.line,
  );
  const line = ({ text, number, change }) =>
    html(
      "span",
      {
        class: classes({ line: true, [change]: change, wanted: number === wanted }),
        "data-number": { added: `+ ${number}`, removed: "−" }[change] ?? number,
        title: findings.get(number)?.[0].message,
      },
      findings.has(number) ? html("mark", {}, text) : text,
      "\n",
    );
  return [
    isPartial &&
      html(
        "p",
        { class: "soft" },
        "Only its SQL, its findings and changed settings are shown, as the rest may hold secrets.",
      ),
    paged(lines, line, Math.max(LINES_AT_ONCE, (wanted || 0) + 200), html("pre", { tabindex: 0 })),
  ];
}

function sqlView(place, view) {
  const back = html("a", { href: address({ task: place.task }) }, "← Graph");
  const findings = model.findings.filter((finding) => finding.path === place.file && finding.line === +place.line);
  view.append(
    html(
      "div",
      { class: "sheet code" },
      html("p", {}, back),
      html("h2", {}, place.file),
      html("ul", {}, findings.map(findingItem)),
      isKnownFile(place.file) ? listing(place.file, +place.line) : "This report does not hold that file.",
    ),
  );
  view.querySelector(".wanted, .added, .removed")?.scrollIntoView({ block: "center" });
  view.querySelector(".wanted")?.scrollIntoView({ block: "center" });
}
