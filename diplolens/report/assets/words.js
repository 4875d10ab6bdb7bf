// Numbers, dates and names as they are shown.

const DAY = 86400000;
const NUMBERS = new Intl.NumberFormat("en");
const LISTS = new Intl.ListFormat("en-GB");
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

const number = value => NUMBERS.format(value);
const listed = names => LISTS.format(names);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentences = (...parts) => parts.filter(Boolean).join(" ");
const hundredths = share => (100 * share).toFixed(1);
const percent = share => `${hundredths(share)}%`;
const roughly = share => (share < 0.005 && share > 0 ? "under 1%" : `${Math.round(100 * share)}%`);
const points = gap => `${gap > 1e-9 ? "+" : gap < -1e-9 ? "−" : ""}${hundredths(Math.abs(gap))}`;
const range = ({ low, high }) => `${hundredths(low)} to ${percent(high)}`;
const titleOf = label =>
  label.family === "narrative" && label.id.length <= 6 ? `${label.id}: ${label.name}` : label.name;

const isoDate = day => new Date(day * DAY).toISOString().slice(0, 10);
const dayOf = iso => Date.parse(iso) / DAY;
const monthName = day => `${MONTHS[new Date(day * DAY).getUTCMonth()]} ${isoDate(day).slice(0, 4)}`;
const dateName = day => `${new Date(day * DAY).getUTCDate()} ${monthName(day)}`;

/** What is known of how many of a label's true cases the model finds. */
function recallNote({ recall }) {
  if (!recall) return "The model's recall was not measured.";
  return recall.cases
    ? `Recall: the model finds ${roughly(recall.recall)} of the true cases, judging by the ${recall.cases} in the coded sample.`
    : `Recall: in tests on held-out posts, the screener found ${roughly(recall.recall)} of the true cases.`;
}

function csvCell(value) {
  if (typeof value === "number") return String(Number(value.toPrecision(Number.isInteger(value) ? 15 : 4)));
  // A spreadsheet would run such a cell as a formula.
  const guarded = String(value).replace(/^(?=\s*[=+@-]|[\t\r])/, "'");
  return `"${guarded.replaceAll('"', '""')}"`;
}

/** A figure's table. Every row says what the figure shows, and of which posts. */
function asCsv({ table, title, scope }) {
  const rows = table.map(row => ({ ...row, figure: title, scope }));
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map(row => row.map(csvCell).join(","));
  return `\ufeff${lines.join("\r\n")}\r\n`;
}
