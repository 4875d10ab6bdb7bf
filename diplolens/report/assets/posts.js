// The list of posts, with their evidence marked.

const MARKS = ["#ffe3a1", "#bfe3f5", "#fad0e0", "#cdeec9", "#dfd4f7", "#fbd5bd"];
const PAGE = 25;

const searchable = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** Quotes can overlap, and each stretch takes the colour of the shortest one over it. */
function markedText(post, colours, only) {
  const letters = [...post.text];  // Offsets count code points.
  const quotes = post.quotes.filter(([label]) => !only || label === only)
    .sort((a, b) => (a[2] - a[1]) - (b[2] - b[1]));
  const cuts = [...new Set([0, letters.length, ...quotes.flatMap(quote => quote.slice(1))])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, n) => {
    const text = letters.slice(cuts[n], end).join("").replace(/&(amp|lt|gt);/g, (_, name) => ({ amp: "&", lt: "<", gt: ">" })[name]);
    const over = quotes.filter(quote => quote[1] <= cuts[n] && end <= quote[2]).map(([label]) => label);
    if (!over.length) return text;
    return element("mark", { title: over.join(", "), style: `--colour: ${colours[over[0]]}` }, text);
  });
}

function postItem(data, post, chosen) {
  const ids = Object.keys(post.labels), text = element("p", { className: "text", dir: "auto" });
  const colours = Object.fromEntries(ids.map((id, n) => [id, MARKS[n % MARKS.length]]));
  const mark = only => text.replaceChildren(...markedText(post, colours, only));
  const restore = () => mark(ids.includes(chosen) && chosen);
  const chips = ids.map(id => element("button", {
    type: "button", className: "chip", style: `--colour: ${colours[id]}`,
    onmouseenter: () => mark(id), onfocus: () => mark(id), onmouseleave: restore, onblur: restore,
  }, `${titleOf(data.labels.find(label => label.id === id))} · ${post.labels[id].toFixed(2)}`));
  const facts = [
    data.accounts[post.account], data.actors[post.actor], post.day !== null && dateOf(post.day),
    post.repost && "repost", post.id, post.review && `review: ${post.review}`,
  ];
  const about = element("div", { className: "about" }, facts.filter(Boolean).join(" · "));
  if (post.link) about.append(" · ", element("a", { href: post.link, target: "_blank", rel: "noreferrer" }, "Original"));
  restore();
  return element("li", {}, about, text, ...chips);
}

function listPosts(section, data, posts) {
  const words = searchable(section.querySelector("input").value).split(/\s+/).filter(Boolean);
  const label = section.querySelector("select").value;
  const found = posts.filter(post => (!label || post.final.has(label)) && words.every(word =>
    (post.words ??= searchable(`${post.id} ${data.accounts[post.account] ?? ""} ${post.text}`)).includes(word)));
  if (label in (found[0]?.labels ?? {})) found.sort((a, b) => b.labels[label] - a.labels[label]);
  const list = section.querySelector("ol"), more = section.querySelector(".more");
  section.querySelector(".remark").textContent = `${number(found.length)} listed`;
  list.replaceChildren();
  more.onclick = () => {
    const shown = list.children.length;
    list.append(...found.slice(shown, shown + PAGE).map(post => postItem(data, post, label)));
    more.hidden = list.children.length === found.length;
  };
  more.onclick();
}
