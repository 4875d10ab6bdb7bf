// Writing SVG elements and wrapped text, with no browser.

const INK = "#1d2733";
const SOFT = "#566373";
const GRID = "#e1e6ec";
const FONT = "Helvetica, Arial, 'Liberation Sans', Roboto, sans-serif";
const STYLES = {
  title: { size: 18, bold: true },
  heading: { size: 14, bold: true },
  name: { size: 13 },
  value: { size: 13, bold: true },
  small: { size: 11, fill: SOFT },
  note: { size: 12, fill: SOFT },
  flag: { size: 11, bold: true },
};

/** Only this is taken as markup. Any other child of an element is escaped. */
class Markup {
  constructor(source) {
    this.source = source;
  }
}

const escaped = text =>
  String(text)
    .replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff\u202a-\u202e\u2066-\u2069]/g, "\ufffd")
    .replace(/[&<>"]/g, character => `&#${character.charCodeAt(0)};`);

function svg(name, attributes, ...children) {
  const written = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(
      ([key, value]) => ` ${key}="${escaped(typeof value === "number" ? Number(value.toFixed(1)) : value)}"`,
    );
  const inner = children
    .flat(Infinity)
    .filter(Boolean)
    .map(child => (child instanceof Markup ? child.source : escaped(child)));
  return new Markup(`<${name}${written.join("")}>${inner.join("")}</${name}>`);
}

function text(words, x, y, { size, bold, fill = INK }, anchor) {
  return svg(
    "text",
    { x, y, "font-size": size, "font-weight": bold ? "bold" : undefined, fill, "text-anchor": anchor },
    words,
  );
}

/** An estimate in pixels, which errs on the wide side. */
function textWidth(words, { size, bold }) {
  const ems = sum(words, letter =>
    /[ijlftrI.,:;'()| ]/.test(letter)
      ? 0.33
      : /[mwMW%@]/.test(letter)
        ? 0.9
        : letter > "\u2e7f"
          ? 1
          : /\p{Lu}/u.test(letter)
            ? 0.72
            : 0.6,
  );
  return ems * size * (bold ? 1.08 : 1);
}

function wrapped(words, width, style) {
  const pieces = words
    .split(/(?<=\s)/)
    .flatMap(word => (textWidth(word, style) > width ? [...word] : [word]));
  const lines = [""];
  for (const piece of pieces) {
    if (textWidth((lines.at(-1) + piece).trimEnd(), style) > width) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines;
}

/** Paragraphs of [words, style] one below another, as `markup` and its `height`. */
function paragraphs(parts, width) {
  let height = 0;
  const markup = parts
    .filter(([words]) => words)
    .flatMap(([words, style]) =>
      wrapped(words, width, style).map(line => text(line, 0, (height += style.size + 3) - 3, style)),
    );
  return { markup, height };
}

const moved = (x, y, markup) => svg("g", { transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})` }, markup);
const line = (x1, y1, x2, y2, stroke) => svg("line", { x1, y1, x2, y2, stroke });

function asDocument({ markup, height }, width) {
  const size = { width, height: Math.ceil(height), viewBox: `0 0 ${width} ${Math.ceil(height)}` };
  return svg("svg", { xmlns: "http://www.w3.org/2000/svg", ...size, "font-family": FONT }, markup).source;
}
