// Reading the data, and drawing the page again whenever a filter changes.

async function readData() {
  const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), c => c.charCodeAt(0));
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const sets = data.sets.map(labels => new Set(labels)), { day, account, actor, repost, model, final, sampled } = data.cells;
  data.cells = data.cells.count.map((count, n) => ({
    count, day: day[n], account: account[n], actor: actor[n], repost: repost[n],
    model: sets[model[n]], final: sets[final[n]], sampled: sampled[n],
  }));
  for (const post of data.posts) post.final = sets[post.final];
  data.posts.sort((a, b) => (b.day ?? -Infinity) - (a.day ?? -Infinity) || 0);
  return data;
}

/** Whether a cell, or a post, passes the filters. */
function chosen(form) {
  const [from, to] = [form.from, form.to].map(input => input.valueAsNumber / DAY);
  const anyDay = Number.isNaN(from) && Number.isNaN(to), actor = form.actor.value, originals = form.originals.checked;
  return item => (anyDay || (item.day !== null && !(item.day < from) && !(item.day > to)))
    && (!actor || (item.actor ?? NO_ACTOR) === actor) && !(originals && item.repost);
}

function showTotals(data, cells) {
  const distinct = field => [...new Set(cells.map(cell => cell[field]))].filter(value => value !== null);
  const days = distinct("day").sort((a, b) => a - b), accounts = distinct("account").length;
  const tiles = [[number(total(cells)), "posts"]];
  if (accounts) tiles.push([number(accounts), "accounts"]);
  if (days.length) tiles.push([dateOf(days[0]), `to ${dateOf(days.at(-1))}`]);
  if (cells.length && data.labels[0]?.family === "propaganda") {
    const { share, low, high, corrected } = estimate(cells, data.labels[0].id);
    tiles.push([percent(share), `use a technique (${percent(low)} to ${percent(high)}${corrected ? ", corrected" : ""})`]);
  }
  document.getElementById("totals").replaceChildren(
    ...tiles.map(([figure, text]) => element("div", {}, element("b", {}, figure), text)));
}

async function start() {
  const data = await readData(), form = document.getElementById("filters");
  const section = id => document.getElementById(id);
  const labelOf = id => data.labels.find(label => label.id === section(id).querySelector("select").value);
  form.actor.append(...byActor(data, data.cells).map(actor => new Option(actor.name, actor.id ?? NO_ACTOR)));
  for (const select of document.querySelectorAll("select.label")) {
    select.append(...data.labels.map(label => new Option(titleOf(label), label.id)));
  }
  section("meanings").append(...data.labels.flatMap(label =>
    [element("dt", {}, titleOf(label)), element("dd", {}, label.description)]));

  let cells, posts;
  const parts = {
    techniques: own => draw(own, sharesChart(data, cells, ["propaganda", "technique"])),
    narratives: own => draw(own, sharesChart(data, cells, ["narrative"])),
    time: own => draw(own, timeChart(data, cells, labelOf("time"))),
    accounts: own => draw(own, accountsChart(data, cells, labelOf("accounts"))),
    together: own => draw(own, togetherChart(data, cells)),
    posts: own => listPosts(own, data, posts),
  };
  section("techniques").hidden = data.labels.every(label => label.family === "narrative");
  section("narratives").hidden = data.labels.every(label => label.family !== "narrative");
  async function update() {
    document.body.ariaBusy = "true";
    [cells, posts] = [data.cells, data.posts].map(items => items.filter(chosen(form)));
    showTotals(data, cells);
    await Promise.all(Object.entries(parts).map(([id, part]) => part(section(id))));
    document.body.ariaBusy = "false";
  }
  for (const [id, part] of Object.entries(parts)) section(id).oninput = () => part(section(id));
  form.onchange = update;
  form.onreset = () => setTimeout(update);
  form.onsubmit = event => event.preventDefault();
  await update();
}

start();
