// Differences between groups of posts, or between before and after a date.

const MOST_GROUPS = 50;
const OTHERS = "all others";

/** Each comparison is of a `group` with the rows `against`. A string says why there is none. */
function comparisonsBy(selection, column) {
  const groups = selection.groups(column);
  const { against } = selection.view;
  if (groups.length < 2)
    return `There is nothing to compare: these posts have ${groups.length ? "one" : "no"} value of ${column}.`;
  const byName = [...groups].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const reference = against ? groups.find(group => group.name === against) : groups.length === 2 && byName[0];
  if (against && !reference) {
    return `No post here has the ${column} “${against}”. There are: ${byName
      .slice(0, 40)
      .map(group => group.name)
      .join(", ")}.`;
  }
  const others = group => ({
    name: OTHERS,
    rows: groups.flatMap(other => (other === group ? [] : other.rows)),
  });
  return groups
    .filter(group => group !== reference)
    .slice(0, MOST_GROUPS)
    .map(group => ({ group, against: reference || others(group) }));
}

function comparisonsAround(selection, date) {
  const day = dayOf(date);
  const dated = selection.rows.filter(row => row.day !== null);
  const [after, before] = [dated.filter(row => row.day >= day), dated.filter(row => row.day < day)];
  if (!dated.length) return "None of these posts has a date.";
  if (!after.some(weightOf) || !before.some(weightOf)) {
    return `No post is ${after.some(weightOf) ? "before" : "on or after"} ${dateName(day)}. They run from ${daysOf(dated).map(dateName).join(" to ")}.`;
  }
  const group = { name: `from ${date}`, rows: after, list: { since: date }, colour: GREY };
  return [{ group, against: { name: `before ${date}`, rows: before } }];
}

/** A narrative is compared only among the posts of its own actor. A label that neither side has is left out. */
function differencesOf(selection, { group, against }) {
  const sidesOf = new Map();
  return [...selection.data.labels.values()].flatMap(label => {
    if (!sidesOf.has(label.actor)) {
      const sides = [group, against].map(side => side.rows.filter(row => applies(label, row)));
      sidesOf.set(label.actor, { sides, accounts: sides.map(accountsIn) });
    }
    const {
      sides: [first, second],
      accounts,
    } = sidesOf.get(label.actor);
    if (!first.some(weightOf) || !second.some(weightOf)) return [];
    const found = difference(first, second, label.id, selection);
    return found.share || found.against_share
      ? [
          {
            label: label.id,
            label_name: label.name,
            group: group.name,
            against: against.name,
            posts: first.length,
            against_posts: second.length,
            accounts: accounts[0],
            against_accounts: accounts[1],
            ...found,
          },
        ]
      : [];
  });
}

/** The differences that a view asks for, by default between actors, or the `problem`. */
function contrast(selection) {
  const { by = "actor", split } = selection.view;
  const title = split ? `Differences before and after ${dateName(dayOf(split))}` : `Differences by ${by}`;
  const comparisons =
    selection.problem || (split ? comparisonsAround(selection, split) : comparisonsBy(selection, by));
  if (typeof comparisons === "string") return { title, problem: comparisons, table: [] };
  const compared = comparisons.map(sides => ({ ...sides, rows: differencesOf(selection, sides) }));
  const table = compared.flatMap(({ rows }) => rows);
  if (!table.length)
    return { title, problem: "Neither side has a post with a label that applies to both.", table };
  holm(table.map(row => row.p)).forEach((p, n) =>
    Object.assign(table[n], { p_adjusted: p, clear: p < 0.05 }),
  );
  const left = sum(selection.rows, row =>
    split ? row.day === null : valueIn(selection.data, by, row) === undefined,
  );
  const note = sentences(
    `Differences are in percentage points of ${selection.unit}.`,
    selection.intervalNote,
    `A difference is “clear” if p < 0.05 after Holm's adjustment for ${counted(table.length, "comparison")}; the intervals are not adjusted.`,
    correctionNote(table),
    left && `Left out: ${counted(left, "post")} with no ${split ? "date" : by}.`,
    comparisons.length === MOST_GROUPS && `Only the ${MOST_GROUPS} largest groups are compared.`,
  );
  return { title, note, table, comparisons: compared };
}

let latest = {};

/** It takes seconds on a large run, and most clicks change only the label. */
function rememberedContrast(selection) {
  const key = addressOf({ ...selection.view, label: "", period: "" });
  if (latest.key !== key) latest = { key, found: contrast(selection) };
  return latest.found;
}
