// The list of posts with their evidence marked, and the messages that several accounts posted.
// A post's words only ever go in as text nodes.

const MARKS = ["#ffe3a1", "#bfe3f5", "#fad0e0", "#cdeec9", "#dfd4f7", "#fbd5bd"];
const POSTS_A_PAGE = 25;
const MESSAGES_A_PAGE = 5;
const COPIES_SHOWN = 20;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Quotes can overlap, and each stretch takes the colour of the shortest one over it. */
function markedText(post, colours, only, patterns) {
  const letters = [...post.text];
  const matches = matchesIn(letters, patterns); // Offsets count code points.
  const quotes = post.quotes
    .filter(([label]) => !only || label === only)
    .sort((a, b) => a[2] - a[1] - (b[2] - b[1]));
  const cuts = [
    ...new Set([0, letters.length, ...quotes.flatMap(quote => quote.slice(1)), ...matches.flat()]),
  ].sort((a, b) => a - b);
  return cuts.slice(1).map((end, n) => {
    const covers = (from, to) => from <= cuts[n] && end <= to;
    const words = letters.slice(cuts[n], end).join("");
    const piece = matches.some(match => covers(...match))
      ? element("strong", { className: "match" }, words)
      : words;
    const over = quotes.find(([, from, to]) => covers(from, to));
    return over ? element("mark", { style: `--colour: ${colours.get(over[0])}` }, piece) : piece;
  });
}

function postItem(data, post, chosen, patterns) {
  const row = data.rows[post.row];
  const words = element("p", { className: "text", dir: "auto" });
  const ids = post.labels.map(([id]) => id).sort((a, b) => (b === chosen) - (a === chosen));
  const colours = new Map(ids.map((id, n) => [id, MARKS[n % MARKS.length]]));
  const mark = only => words.replaceChildren(...markedText(post, colours, only, patterns));
  const restore = () => mark(colours.has(chosen) && chosen);
  const chips = post.labels.map(([id, probability]) => {
    const label = data.labels.get(id);
    const leaning = !row.final.has(id);
    const certainty = leaning
      ? "leaning"
      : row.model.has(id)
        ? `probability ${Math.round(100 * probability)}%`
        : "added by a coder";
    return element(
      "button",
      {
        type: "button",
        className: `chip${leaning ? " leaning" : ""}`,
        style: `--colour: ${colours.get(id)}`,
        title: label.description,
        onmouseenter: () => mark(id),
        onfocus: () => mark(id),
        onmouseleave: restore,
        onblur: restore,
      },
      `${titleOf(label)} · ${certainty}`,
    );
  });
  const facts = [
    valueIn(data, "account", row),
    row.actor + (row.guessed ? " (guessed)" : ""),
    row.day !== null && dateName(row.day),
    row.repost && "repost",
    post.id,
    post.review && `review: ${post.review}`,
  ];
  const about = element("div", { className: "about" }, facts.filter(Boolean).join(" · "));
  if (post.link)
    about.append(" · ", element("a", { href: post.link, target: "_blank", rel: "noreferrer" }, "Original"));
  restore();
  return element("li", { tabIndex: -1 }, about, words, ...chips);
}

/** Fills a section's list a page at a time. "Show more" moves the focus to the first new item. */
function paged(section, items, size, itemOf) {
  const list = section.querySelector("ol");
  const more = section.querySelector(".more");
  const extend = () => {
    const added = items.slice(list.children.length, list.children.length + size).map(itemOf);
    list.append(...added);
    more.hidden = list.children.length === items.length;
    return added[0];
  };
  list.replaceChildren();
  extend();
  more.onclick = () => extend().focus();
}

function listPosts(section, { data, rows }, view) {
  const { label, also, column, value, since, until, q = "" } = view;
  const inRange = within(since, until);
  const patterns = patternsOf(q);
  const chosen = rows.filter(
    row =>
      [label, also].every(id => !id || row.final.has(id)) &&
      inRange(row) &&
      (!column || valueIn(data, column, row) === value),
  );
  const searched = post =>
    (post.folded ??= folded(
      `${post.id}\n@${valueIn(data, "account", data.rows[post.row]) ?? ""}\n${post.text}`,
    ));
  const available = chosen.map(row => data.posts.get(row.n)).filter(Boolean);
  const rank = post => post.labels.find(([id]) => id === label)?.[1] ?? data.rows[post.row].day ?? -1e9;
  const found = available
    .filter(post => patterns.every(pattern => searched(post).search(pattern) >= 0))
    .sort((a, b) => rank(b) - rank(a));
  const conditions = [
    ...[label, also].filter(Boolean).map(id => `“${data.labels.get(id).name}”`),
    column && `${column} ${value}`,
    since && `from ${dateName(dayOf(since))}`,
    until && `up to ${dateName(dayOf(until))}`,
    q && `the search ${q}`,
  ].filter(Boolean);
  section.querySelector(".count").textContent = sentences(
    `${found.length ? counted(found.length, "post") : "No post"}${conditions.length ? `: ${conditions.join(", ")}` : rows.length ? "" : " matches the filters"}.`,
    available.length < chosen.length &&
      `The file holds the text of ${number(available.length)} of these ${number(chosen.length)}.`,
  );
  Object.assign(section.querySelector(".all"), {
    hidden: !conditions.length,
    href: addressOf({ ...withoutList(view), label: "", at: "posts" }),
  });
  paged(section, found, POSTS_A_PAGE, post => postItem(data, post, label, patterns));
}

/** The messages of which at least one post is selected. */
function messagesIn({ data, rows }) {
  const selected = new Set(rows.map(row => row.n));
  return data.messages.filter(message => message.posts.some(post => selected.has(post.row)));
}

function messageItem({ text, accounts, first, posts }) {
  const link = ({ id, account }) =>
    element("a", { href: addressOf({ column: "account", value: account, q: `"${id}"`, at: "posts" }) }, id);
  const copies = posts
    .slice(0, COPIES_SHOWN)
    .map(post =>
      element(
        "tr",
        {},
        ...[post.account, post.time ?? "no date", link(post)].map(cell => element("td", {}, cell)),
      ),
    );
  const summary = sentences(
    `${counted(accounts, "account")}, ${counted(posts.length, "post")}.`,
    first ? `First: ${first}.` : "The times do not show who was first.",
    posts.length > COPIES_SHOWN && `The first ${COPIES_SHOWN} are listed.`,
  );
  return element(
    "li",
    { tabIndex: -1 },
    element("b", {}, summary),
    element("p", { className: "text", dir: "auto" }, text),
    element("table", { className: "about" }, ...copies),
  );
}
