// The run's data, the view that an address holds, and the rows that this view selects.

const FEW_POSTS = 30;
const PALETTE = ["#c8500a", "#0072b2", "#b98200", "#00896a", "#7a5195", "#b8609a", "#3d9bd1"];
const GREY = "#6f7c8a";

/** The keys of a view that only choose among the listed posts, or where to scroll to. */
const LIST_KEYS = ["q", "also", "column", "value", "since", "until", "at"];
const VIEW_KEYS = [
  "from",
  "to",
  "actor",
  "account",
  "originals",
  "population",
  "weight",
  "label",
  "period",
  "by",
  "split",
  "against",
  ...LIST_KEYS,
];

/** What `dataset.py` gives, with an object for each row. */
function unpack(packed) {
  const sets = packed.sets.map(labels => new Set(labels));
  const { day, guessed, repost, model, final } = packed.rows;
  const groupings = new Map(packed.groupings.map(grouping => [grouping.name, grouping]));
  const actors = groupings.get("actor");
  const accounts = groupings.get("account");
  const rows = day.map((_, n) => ({
    n,
    day: day[n],
    actor: actors.values[actors.codes[n]],
    account: accounts.codes[n],
    guessed: guessed[n],
    repost: repost[n],
    model: sets[model[n]],
    final: sets[final[n]],
    weight: 1,
    coded: null,
  }));
  for (const [n, yes, chances] of packed.sample)
    rows[n].coded = { yes: new Set(yes), chances: new Map(chances) };
  const labels = new Map(
    packed.labels.map(label => [
      label.id,
      {
        ...label,
        recall: sampleRecall(rows, label.id) ?? (label.recall === null ? null : { recall: label.recall }),
      },
    ]),
  );
  const bySize = [...groupBy(rows, row => row.actor)]
    .sort((a, b) => b[1].length - a[1].length)
    .map(([name]) => name);
  const named = [...new Set([...packed.actors, ...bySize])].filter(name => name !== packed.no_actor);
  const colours = new Map(named.slice(0, PALETTE.length).map((name, n) => [name, PALETTE[n]]));
  return { ...packed, rows, labels, groupings, colours, weights: new Map(packed.weights) };
}

/** A row's value in a column, or undefined. */
function valueIn(data, column, row) {
  const { values, codes } = data.groupings.get(column);
  return values[codes[row.n]];
}

/** Why a view cannot have this value, or "" if it can. */
function problemWith(data, key, value) {
  if (!VIEW_KEYS.includes(key)) return `A view has no “${key}”. It has ${listed(VIEW_KEYS)}.`;
  if (["from", "to", "split", "since", "until"].includes(key)) {
    return Number.isInteger(dayOf(value)) && isoDate(dayOf(value)) === value
      ? ""
      : `“${value}” is not a date such as 2022-02-24.`;
  }
  const choices = {
    actor: data.groupings.get("actor").values,
    account: data.groupings.get("account").values,
    label: [...data.labels.keys()],
    also: [...data.labels.keys()],
    weight: [...data.weights.keys()],
    by: [...data.groupings.keys()],
    column: [...data.groupings.keys()],
    period: Object.keys(PERIODS),
    originals: ["1"],
    population: ["1"],
  }[key];
  if (!choices || choices.includes(value)) return "";
  return `“${key}” cannot be “${value}”. It can be: ${choices.slice(0, 40).join(", ") || "nothing, in this run"}.`;
}

/** The address of a view. */
function addressOf(view) {
  const given = VIEW_KEYS.filter(key => view[key]);
  return `#${given.map(key => `${key}=${encodeURIComponent(view[key])}`).join("&")}`;
}

const withoutList = view =>
  Object.fromEntries(Object.entries(view).filter(([key]) => !LIST_KEYS.includes(key)));
const applies = (label, row) => label.actor === null || label.actor === row.actor;

function within(from, to) {
  const [first, last] = [from, to].map(dayOf);
  return row => (!from && !to) || (row.day !== null && !(row.day < first) && !(row.day > last));
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (groups.has(name)) groups.get(name).push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

function accountsIn(rows) {
  const accounts = new Set();
  for (const row of rows) if (row.account !== null) accounts.add(row.account);
  return accounts.size;
}

/** The first and the last day, or null if no row has one. */
function daysOf(rows) {
  const days = [...new Set(rows.map(row => row.day))].filter(day => day !== null).sort((a, b) => a - b);
  return days.length ? [days[0], days.at(-1)] : null;
}

/** The rows that pass a view's filters, and what every figure needs to know of them. */
class Selection {
  constructor(data, view) {
    const inRange = within(view.from, view.to);
    const weights = data.weights.get(view.weight);
    const passing = data.rows.filter(
      row =>
        inRange(row) &&
        !(view.originals && row.repost) &&
        (!view.actor || row.actor === view.actor) &&
        (!view.account || valueIn(data, "account", row) === view.account),
    );
    this.data = data;
    this.view = withoutList(view);
    this.rows = weights
      ? passing.filter(row => weights[row.n] !== null).map(row => ({ ...row, weight: weights[row.n] }))
      : passing;
    this.unweighted = passing.length - this.rows.length;
    this.clustered = !view.population;
    this.label = data.labels.get(view.label) ?? data.labels.values().next().value;
    this.actors = this.groups("actor");
  }

  labels(...families) {
    return [...this.data.labels.values()].filter(label => families.includes(label.family));
  }

  /** The groups that a column makes, the largest first. One with no weight has no share, and is left out. */
  groups(column, rows = this.rows) {
    return [...groupBy(rows, row => valueIn(this.data, column, row))]
      .filter(([name, own]) => name !== undefined && own.some(weightOf))
      .map(([name, own]) => ({
        name,
        rows: own,
        accounts: accountsIn(own),
        few: own.length < FEW_POSTS,
        list: { column, value: name },
        guessed: column === "actor" ? sum(own, row => row.guessed) / own.length : 0,
        colour: (column === "actor" && this.data.colours.get(name)) || GREY,
      }))
      .sort((a, b) => b.rows.length - a.rows.length);
  }

  estimate(rows, label, correct = true) {
    return estimate(rows, label.id, { correct, clustered: this.clustered });
  }

  /** The address that lists the posts with a label, among those that `list` chooses. */
  link(label, list = {}) {
    return addressOf({ ...this.view, label: label?.id, ...list, at: "posts" });
  }

  /** What a share is of. */
  get unit() {
    return this.view.weight ? `posts, weighted by ${this.view.weight}` : "posts";
  }

  /** Why there is nothing to count, or "". */
  get problem() {
    if (this.rows.some(weightOf)) return "";
    return this.rows.length + this.unweighted
      ? `No post here has a ${this.view.weight} above zero.`
      : "No post matches the filters.";
  }

  /** The run, its filters and the number of posts, in words. */
  get scope() {
    const { from, to, actor, account, originals, weight } = this.view;
    const days = daysOf(this.rows);
    const accounts = accountsIn(this.rows);
    const filters = [
      actor && `actor ${actor}`,
      account && `account ${account}`,
      from && `from ${dateName(dayOf(from))}`,
      to && `up to ${dateName(dayOf(to))}`,
      originals && "no reposts",
    ].filter(Boolean);
    const posts = counted(this.rows.length, "post") + (accounts ? ` by ${counted(accounts, "account")}` : "");
    return sentences(
      `${this.data.name}: ${posts}${days ? `, ${days.map(dateName).join(" to ")}` : ""}.`,
      filters.length && `Filter: ${filters.join(", ")}.`,
      weight &&
        `Weighted by ${weight}${this.unweighted ? `, leaving out ${counted(this.unweighted, "post")} with no value` : ""}.`,
    );
  }

  get intervalNote() {
    return this.clustered && accountsIn(this.rows) > 1
      ? "Intervals are 95%, clustered by account, so few accounts make them wide. In a group with one account, each post counts on its own."
      : "Intervals are 95%, and each post counts on its own, so they hold for these accounts only.";
  }
}

const markedName = ({ name, guessed }) => (guessed > 0.5 ? `${name} (guessed)` : name);

/** A group's size, and what calls for caution. */
function sizeNote({ rows, accounts, few, guessed }) {
  return [
    `${few ? "only " : ""}${counted(rows.length, "post")}`,
    accounts && counted(accounts, "account"),
    guessed && (guessed === 1 ? "actor guessed" : `${roughly(guessed)} guessed`),
  ]
    .filter(Boolean)
    .join(", ");
}

/** Whether the estimates in a table are corrected, and how to tell. */
function correctionNote(table) {
  const corrected = sum(table, row => row.corrected);
  if (!corrected) return "Not corrected for the model's errors, which the intervals leave out.";
  if (corrected === table.length)
    return "Corrected for the model's errors, from a sample that was coded blind.";
  return `Only those marked “corrected” allow for the model's errors. The others have fewer than ${FEWEST_CODED} blind codes, and cannot be compared with them.`;
}
