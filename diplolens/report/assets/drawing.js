// Drawing figures as SVG, with no browser, so that the page and the commands give the same picture.

const FIGURE_WIDTH = 900;
const MARGIN = 20;
const GUTTER = 32;
const NUMBERS_WIDTH = 96;

const scale =
  ([from, to], start, end) =>
  value =>
    start + Math.min(Math.max((value - from) / (to - from), 0), 1) * (end - start);

/** Round values from which an axis runs, taking in zero and all these. Counts get whole numbers. */
function ticks(values, format) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const rough = Math.max((high - low) / 4, format === number ? 1 : 0.01);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step =
    power *
    [1, 2, 2.5, 5, 10].find(factor => factor * power >= rough - 1e-9 && (factor !== 2.5 || power === 0.1));
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  return Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
}

/** The one axis of all of a figure's panels. A very wide interval is cut, or every bar would be a sliver. */
function axisOf({ panels, format }) {
  const marks = panels.flatMap(panel => panel.bars ?? panel.points.filter(point => !point.few));
  const reach = marks.reduce((most, mark) => Math.max(most, 1.6 * Math.abs(mark.value)), 0.2);
  const values = ticks(
    marks.flatMap(mark => [Math.max(mark.low ?? 0, -reach), Math.min(mark.high ?? mark.value, reach)]),
    format,
  );
  return { values, domain: [values[0], values.at(-1)], format: value => format(value).replace(".0", "") };
}

/** The unseen area that takes a click. */
const target = (x, width, height) =>
  svg("rect", { x, width, height, fill: "#fff", "fill-opacity": 0, class: "row" });

function linked({ link, tooltip }, live, attributes, ...children) {
  return live ? svg("a", { href: link, ...attributes }, svg("title", {}, tooltip), children) : children;
}

/** An interval ends in a stroke, or in an arrow if it runs past the axis. */
function barMarks(bar, [least, most], x, y) {
  const end = value => {
    const back = value > most + 1e-9 ? -4 : value < least - 1e-9 ? 4 : 0;
    return svg("path", {
      d: `M${(x(value) + back).toFixed(1)} ${y - 3}l${-back} 3 ${back} 3`,
      fill: "none",
      stroke: INK,
    });
  };
  const [left, right] = [Math.min(0, bar.value), Math.max(0, bar.value)].map(x);
  const paint = {
    fill: bar.faint ? "#fff" : bar.colour,
    stroke: bar.colour,
    "fill-opacity": bar.corrected || bar.low === undefined ? "1" : "0.55",
  };
  return [
    svg("rect", { x: left, y: y - 6, width: right - left, height: 12, ...paint }),
    bar.low !== undefined && [line(x(bar.low), y, x(bar.high), y, INK), end(bar.low), end(bar.high)],
    bar.corrected &&
      svg("path", { d: `M${x(bar.value).toFixed(1)} ${y - 6}l6 6-6 6-6-6z`, fill: INK, stroke: "#fff" }),
  ];
}

/** One bar with its name and its figures, as `markup` and its `height`. */
function drawBar(bar, axis, { width, above, nameWidth, x }, live) {
  const detail = sentences(live && bar.definition, bar.detail);
  const name = paragraphs(
    [
      [bar.name, STYLES.name],
      [detail, STYLES.small],
    ],
    nameWidth,
  );
  const height = Math.max(name.height + (above ? 16 : 0), bar.corrected ? 43 : 29) + 7;
  const y = above ? name.height + 9 : 15;
  const [gridTop, gridBottom] = above ? [y - 8, y + 8] : [0, height];
  const grid = axis.values.map(value => line(x(value), gridTop, x(value), gridBottom, value ? GRID : SOFT));
  const first = above ? Math.max(13, y - 10 - 13 * Boolean(bar.corrected)) : 13;
  const figures = [
    text(bar.text, width - 2, first, STYLES.value, "end"),
    text(bar.interval, width - 2, first + 13, STYLES.small, "end"),
    bar.corrected && text("corrected", width - 2, first + 26, STYLES.flag, "end"),
  ];
  const marks = [target(0, width, height - 3), name.markup, grid, barMarks(bar, axis.domain, x, y), figures];
  const spoken = `${bar.name}: ${bar.text} (${bar.interval}). List these posts`;
  return { markup: linked(bar, live, { "aria-label": spoken }, marks), height };
}

/** Names stand beside the bars where there is room, and above them where there is not. */
function drawBars({ bars }, axis, width, live) {
  const longest = Math.max(...bars.map(bar => textWidth(bar.name, STYLES.name)));
  const above = width < 400 || longest > 0.45 * width;
  const nameWidth = above ? width - NUMBERS_WIDTH : Math.min(0.4 * width, Math.max(longest, 230));
  const x = scale(axis.domain, above ? 12 : nameWidth + 12, width - NUMBERS_WIDTH - 4);
  let top = 0;
  const rows = bars.map(bar => {
    const { markup, height } = drawBar(bar, axis, { width, above, nameWidth, x }, live);
    top += height;
    return moved(0, top - height, markup);
  });
  const every = x(axis.values[1]) - x(axis.values[0]) < 34 ? 2 : 1;
  const labels = axis.values
    .filter((_, n) => (n - axis.values.indexOf(0)) % every === 0)
    .map(value => text(axis.format(value), x(value), top + 11, STYLES.small, "middle"));
  return { markup: [rows, labels], height: top + 16 };
}

function drawLine({ points, days, colour }, axis, width, live) {
  const bottom = 130;
  const x = scale(days, 40, width - 8);
  const y = scale(axis.domain, bottom, 8);
  const runs = [];
  const middle = point => x((point.start + point.end) / 2);
  const path = (run, key) =>
    run.map(point => `${middle(point).toFixed(1)},${y(point[key]).toFixed(1)}`).join(" ");
  for (const point of points.filter(point => !point.few)) {
    if (runs.at(-1)?.at(-1).end === point.start) runs.at(-1).push(point);
    else runs.push([point]);
  }
  const radius = points.reduce(
    (least, point) => Math.max(1.5, Math.min(least, (x(point.end) - x(point.start)) / 2)),
    3.5,
  );
  const markup = [
    axis.values.map(value => [
      line(40, y(value), width - 8, y(value), GRID),
      text(axis.format(value), 35, y(value) + 4, STYLES.small, "end"),
    ]),
    dateTicks(days, Math.floor(width / 90)).map(tick => [
      line(x(tick.value), bottom, x(tick.value), bottom + 12, GRID),
      text(tick.text, Math.min(x(tick.value), width - 34), bottom + 23, STYLES.small, "middle"),
    ]),
    runs.map(run => [
      svg("polygon", {
        points: `${path(run, "high")} ${path([...run].reverse(), "low")}`,
        fill: colour,
        stroke: colour,
        opacity: "0.18",
        "stroke-width": run.length > 1 ? 0 : 2 * radius,
      }),
      svg("polyline", { points: path(run, "value"), fill: "none", stroke: colour, "stroke-width": 1.5 }),
    ]),
    // Hundreds of points would be as many stops for the keyboard, which has the date filters.
    points.map(point =>
      linked(
        point,
        live,
        { tabindex: -1 },
        target(x(point.start), x(point.end) - x(point.start), bottom + 9),
        point.few
          ? line(middle(point), bottom + 2, middle(point), bottom + 8, SOFT)
          : svg("circle", {
              cx: middle(point),
              cy: y(point.value),
              r: radius,
              fill: point.part ? "#fff" : colour,
              stroke: colour,
            }),
      ),
    ),
  ];
  return { markup, height: bottom + 28 };
}

/** A `live` panel is for the page: it has links, tooltips and definitions. */
const drawPanel = (panel, axis, width, live) => (panel.bars ? drawBars : drawLine)(panel, axis, width, live);

/** The whole figure, with its title, its filter and its note. Each panel goes in the shorter column. */
function asSvg(figure) {
  const inner = FIGURE_WIDTH - 2 * MARGIN;
  const count = Math.min(figure.panels.length, 2);
  const axis = axisOf(figure);
  const width = (inner - GUTTER * (count - 1)) / count;
  const head = paragraphs(
    [
      [figure.title, STYLES.title],
      [figure.scope, STYLES.note],
    ],
    inner,
  );
  const tops = Array(count).fill(MARGIN + head.height + 16);
  const panels = figure.panels.map(panel => {
    const column = tops.indexOf(Math.min(...tops));
    const top = tops[column];
    const body = drawPanel(panel, axis, width, false);
    const heading = paragraphs(
      [
        [panel.heading, STYLES.heading],
        [panel.remark, STYLES.small],
      ],
      width,
    );
    tops[column] += heading.height + body.height + 24;
    return moved(MARGIN + column * (width + GUTTER), top, [
      heading.markup,
      moved(0, heading.height + 6, body.markup),
    ]);
  });
  const note = paragraphs([[figure.note, STYLES.note]], inner);
  const height = Math.max(...tops) + note.height + MARGIN;
  const markup = [
    svg("title", {}, figure.title),
    svg("rect", { width: "100%", height: "100%", fill: "#fff" }),
    moved(MARGIN, MARGIN, head.markup),
    panels,
    moved(MARGIN, Math.max(...tops), note.markup),
  ];
  return asDocument({ markup, height }, FIGURE_WIDTH);
}
