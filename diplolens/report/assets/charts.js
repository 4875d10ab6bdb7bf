// Each chart gives its table, Plotly's traces and layout, and a remark.

const PALETTE = ["#d55e00", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a5195"];
const ACCOUNTS_SHOWN = 15, LABELS_SHOWN = 16;
const SHARE_AXIS = { tickformat: ".0%", rangemode: "tozero", gridcolor: "#e8ecf0" };

/** Plotly reads a few HTML tags in its texts. */
const inert = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = text => text.length > 64 ? `${text.slice(0, 63)}…` : text;
const applies = (label, actor) => label.actor === null || label.actor === actor;

function byActor(data, cells) {
  const groups = groupBy(cells, cell => cell.actor);
  return [...Object.keys(data.actors), null].map((id, n) => ({
    id,
    name: data.actors[id] ?? NO_ACTOR,
    colour: id === null ? "#7f8b99" : PALETTE[n % PALETTE.length],
    cells: groups.get(id),
  })).filter(actor => actor.cells);
}

function described(row) {
  const counts = `${number(row.labelled)} of ${number(row.posts)} posts labelled so`;
  const review = row.corrected ? `<br>Corrected from ${number(row.reviewed)} reviewed posts` : "";
  return `${percent(row.share)} (${percent(row.low)} to ${percent(row.high)})<br>${counts}${review}`;
}

function sharesChart(data, cells, families) {
  const labels = data.labels.filter(label => families.includes(label.family));
  const table = [], traces = [];
  for (const actor of byActor(data, cells)) {
    const own = labels.filter(label => applies(label, actor.id));
    const rows = own.map(label => ({ actor: actor.name, label: label.id, ...estimate(actor.cells, label.id) }));
    table.push(...rows);
    if (rows.length) traces.push({
      type: "bar", orientation: "h", name: inert(actor.name), marker: { color: actor.colour },
      y: own.map(label => label.id), x: rows.map(row => row.share),
      hovertext: rows.map(described), hoverinfo: "text+name",
      error_x: {
        array: rows.map(row => row.high - row.share), arrayminus: rows.map(row => row.share - row.low),
        color: "#33404d", thickness: 1, width: 2,
      },
    });
  }
  const shown = labels.filter(label => table.some(row => row.label === label.id));
  const grouped = table.length > shown.length;
  const corrected = [...new Set(table.filter(row => row.corrected).map(row => row.actor))];
  return {
    table, traces,
    remark: corrected.length
      ? `Corrected for the model's errors: ${corrected.join(", ")}.`
      : "Not corrected for the model's errors.",
    layout: {
      height: 90 + shown.length * (grouped ? 10 + 11 * traces.length : 22),
      barmode: grouped ? "group" : "overlay", xaxis: SHARE_AXIS,
      yaxis: {
        type: "category", autorange: "reversed", categoryarray: shown.map(label => label.id),
        tickvals: shown.map(label => label.id), ticktext: shown.map(label => inert(shortened(titleOf(label)))),
      },
    },
  };
}

function periods(cells) {
  const days = [...new Set(cells.map(cell => cell.day))].sort((a, b) => a - b);
  const span = days.at(-1) - days[0];
  // The 1st of January 1970 was a Thursday.
  const [name, start] =
    span <= 35 ? ["day", dateOf] :
    span <= 240 ? ["week", day => dateOf(day - ((day + 3) % 7 + 7) % 7)] :
    span <= 2200 ? ["month", day => `${dateOf(day).slice(0, 7)}-01`] :
    ["year", day => `${dateOf(day).slice(0, 4)}-01-01`];
  return { name, starts: new Map(days.map(day => [day, start(day)])) };
}

function timeChart(data, cells, label) {
  const dated = cells.filter(cell => cell.day !== null && applies(label, cell.actor));
  const { name, starts } = periods(dated), table = [], traces = [];
  for (const actor of byActor(data, dated)) {
    const groups = groupBy(actor.cells, cell => starts.get(cell.day)), x = [...groups.keys()].sort();
    const rows = x.map(start => ({
      [name]: start, actor: actor.name, label: label.id,
      ...estimate(groups.get(start), label.id, { correct: false }),
    }));
    table.push(...rows);
    traces.push({
      x: [...x, ...[...x].reverse()], y: [...rows.map(row => row.high), ...rows.map(row => row.low).reverse()],
      mode: "none", fill: "toself", fillcolor: `${actor.colour}1a`, hoverinfo: "skip", showlegend: false,
      legendgroup: actor.name,
    }, {
      x, y: rows.map(row => row.share), mode: "lines+markers", name: inert(actor.name), legendgroup: actor.name,
      line: { color: actor.colour }, hovertext: rows.map(described), hoverinfo: "x+text+name",
    });
  }
  return {
    table, traces, remark: table.length ? `By ${name}, and not corrected.` : "No post here has a date.",
    layout: { height: 380, xaxis: { type: "date", showgrid: false }, yaxis: SHARE_AXIS },
  };
}

function accountsChart(data, cells, label) {
  const known = cells.filter(cell => cell.account !== null && applies(label, cell.actor));
  const table = byActor(data, known).flatMap(actor =>
    [...groupBy(actor.cells, cell => cell.account)].map(([account, own]) => ({
      account: data.accounts[account], actor: actor.name, label: label.id,
      ...estimate(own, label.id, { correct: false }),
    }))).filter(row => row.labelled).sort((a, b) => b.labelled - a.labelled);
  const top = table.slice(0, ACCOUNTS_SHOWN);
  const traces = byActor(data, known).map(actor => {
    const rows = top.filter(row => row.actor === actor.name);
    return {
      type: "bar", orientation: "h", name: inert(actor.name), marker: { color: actor.colour },
      y: rows.map(row => top.indexOf(row)), x: rows.map(row => row.labelled),
      text: rows.map(row => `${percent(row.share)} of its posts`), textposition: "outside", cliponaxis: false,
      hovertext: rows.map(described), hoverinfo: "text+name",
    };
  });
  return {
    table, traces, remark: table.length ? "" : "No known account has this label here.",
    layout: {
      height: 100 + 24 * top.length, barmode: "overlay",
      xaxis: { title: { text: "Posts" }, range: [0, 1.2 * (top[0]?.labelled ?? 1)], gridcolor: "#e8ecf0" },
      yaxis: {
        autorange: "reversed", zeroline: false, showgrid: false,
        tickvals: [...top.keys()], ticktext: top.map(row => inert(shortened(row.account))),
      },
    },
  };
}

function togetherChart(data, cells) {
  const sets = [...groupBy(cells, cell => cell.final)].map(([final, own]) => ({ final, count: total(own) }));
  const both = (a, b) => total(sets, set => set.final.has(a.id) && set.final.has(b.id));
  const labels = data.labels.filter(label => label.family !== "propaganda")
    .map(label => ({ ...label, posts: both(label, label) })).filter(label => label.posts);
  const table = labels.flatMap(a => labels.filter(b => b !== a).map(b => {
    const count = both(a, b);
    return { label: a.id, other: b.id, posts: a.posts, with_other: count, share: count / a.posts };
  }));
  const common = [...labels].sort((a, b) => b.posts - a.posts).slice(0, LABELS_SHOWN);
  const shown = labels.filter(label => common.includes(label)), ids = shown.map(label => label.id);
  const grid = value => shown.map(a => shown.map(b => a === b ? null : value(a, b)));
  return {
    table, remark: table.length ? "" : "Fewer than two labels occur here.",
    traces: [{
      type: "heatmap", x: ids, y: ids, z: grid((a, b) => both(a, b) / a.posts), zmin: 0, zmax: 1, xgap: 2, ygap: 2,
      hovertext: grid((a, b) => `${number(both(a, b))} of the ${number(a.posts)} posts with ${a.id} have ${b.id}`),
      hoverinfo: "text", hoverongaps: false, colorscale: [[0, "#f3f7fb"], [0.3, "#8fbfe0"], [1, "#08407a"]],
      colorbar: { tickformat: ".0%", thickness: 12, outlinewidth: 0 },
    }],
    layout: {
      height: 170 + 24 * shown.length, showlegend: false,
      xaxis: { type: "category", tickangle: -35, showgrid: false, automargin: true },
      yaxis: {
        type: "category", autorange: "reversed", showgrid: false,
        tickvals: ids, ticktext: shown.map(label => inert(shortened(titleOf(label)))),
      },
    },
  };
}

async function draw(section, { table, traces, layout, remark }) {
  const chart = section.querySelector(".chart"), button = section.querySelector(".csv");
  section.querySelector(".remark").textContent = remark;
  chart.hidden = button.disabled = !table.length;
  button.onclick = () => download(section.id, table);
  if (!table.length) return;
  await Plotly.react(chart, traces, {
    font: { family: "system-ui, sans-serif", size: 13, color: "#1d2733" },
    margin: { l: 10, r: 10, t: 30, b: 45 }, showlegend: true, dragmode: false, hoverlabel: { namelength: -1 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    ...layout, xaxis: { ...layout.xaxis }, yaxis: { automargin: true, ticklabelstandoff: 6, ...layout.yaxis },
  }, { responsive: true, displaylogo: false, modeBarButtons: [["toImage"]] });
}
