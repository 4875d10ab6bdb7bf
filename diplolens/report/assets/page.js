// Building the page. A post's words only ever go in as text nodes.

const DAY = 86400000;
const NO_ACTOR = "No actor";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const number = value => value.toLocaleString("en");
const percent = share => `${(100 * share).toFixed(1)}%`;
const dateOf = day => new Date(day * DAY).toISOString().slice(0, 10);
const titleOf = label => label.family === "narrative" ? `${label.id}: ${label.name}` : label.name;

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

function csvCell(value) {
  if (typeof value === "number") return String(Math.round(value * 1e4) / 1e4);
  // A spreadsheet would run such a cell as a formula.
  const guarded = String(value).replace(/^(?=\s*[=+@-]|[\t\r])/, "'");
  return `"${guarded.replaceAll('"', '""')}"`;
}

function download(name, rows) {
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map(row => row.map(csvCell).join(","));
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  element("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
