// What `engine.py` calls. Each function takes a selection, and gives its result or a `problem`.

const COMMANDS = {
  contrast(selection) {
    const { problem, title, note, table } = contrast(selection);
    return { problem, title, scope: selection.scope, note, differences: table };
  },
  figure(selection, name) {
    const figure = figureOf(selection, name);
    return figure.problem ? { problem: figure.problem } : { svg: asSvg(figure), csv: asCsv(figure) };
  },
};

function command(name, json, view, ...rest) {
  const data = unpack(JSON.parse(json));
  const problem = Object.entries(view)
    .map(([key, value]) => problemWith(data, key, value))
    .find(Boolean);
  return problem ? { problem } : COMMANDS[name](new Selection(data, view), ...rest);
}
