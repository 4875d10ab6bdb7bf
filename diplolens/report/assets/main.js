// Keeping the address, the controls and the page in step. The address is the only state.

const part = id => document.getElementById(id);
const controls = [...document.querySelectorAll("input[name], select[name]")];
const control = name => controls.find(input => input.name === name);

async function readData() {
  const bytes = Uint8Array.from(atob(part("data").textContent), letter => letter.charCodeAt(0));
  const data = unpack(
    await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json(),
  );
  return { ...data, posts: new Map(data.posts.map(post => [post.row, post])) };
}

/** What the address holds. A part that does not fit this run is left out, and the page says so. */
function readView(data) {
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value);
  const problems = given.map(([key, value]) => problemWith(data, key, value));
  part("problem").textContent = problems.some(Boolean)
    ? sentences("Part of the address was ignored.", ...problems)
    : "";
  return Object.fromEntries(given.filter((_, n) => !problems[n]));
}

/** Replaces a menu's options, apart from its first. Each choice is a value, or [value, text]. */
function offer(name, choices) {
  const menu = control(name);
  const options = choices
    .map(choice => [choice].flat())
    .map(([value, text]) => new Option(text ?? value, value));
  menu.length = 1;
  for (const option of options) menu.add(option);
  menu.closest("label").hidden = !choices.length;
}

const valuesOf = (data, column) => [...data.groupings.get(column).values].sort((a, b) => a.localeCompare(b));

class Report {
  constructor(data) {
    this.data = data;
    offer("actor", valuesOf(data, "actor"));
    offer("account", valuesOf(data, "account"));
    offer(
      "label",
      [...data.labels.values()].map(label => [label.id, titleOf(label)]),
    );
    offer("weight", [...data.weights.keys()]);
    offer("period", Object.keys(PERIODS));
    offer(
      "by",
      [...data.groupings.keys()].filter(
        name => name !== "actor" && data.groupings.get(name).values.length > 1,
      ),
    );
    part("meanings").append(
      ...[...data.labels.values()].flatMap(label => [
        element("dt", {}, titleOf(label)),
        element("dd", {}, label.description),
      ]),
    );
  }

  /** Shows the view in the address. The figures are worked out again only if it changes them. */
  show() {
    const view = (this.view = readView(this.data));
    if (!this.selection || addressOf(this.selection.view) !== addressOf(withoutList(view))) this.select(view);
    for (const input of controls) {
      if (input.type === "checkbox") input.checked = input.name in view;
      // Writing to a date that is half typed would clear it.
      else if (input.value !== (view[input.name] ?? "")) input.value = view[input.name] ?? "";
    }
    if (view.split) control("by").selectedIndex = -1;
    for (const link of document.querySelectorAll("a[data-at]"))
      link.href = addressOf({ ...view, at: link.dataset.at });
    listPosts(part("posts"), this.selection, view);
  }

  select(view) {
    const selection = (this.selection = new Selection(this.data, view));
    const messages = messagesIn(selection);
    const sections = [...document.querySelectorAll("section.figure")];
    this.figures = new Map(sections.map(section => [section, figureOf(selection, section.id)]));
    offer("against", view.split ? [] : valuesOf(this.data, view.by ?? "actor"));
    showFindings(
      part("findings"),
      selection,
      findings(selection, this.figures.get(part("contrast")), messages),
    );
    this.draw();
    part("copies").querySelector(".count").textContent = messages.length
      ? `${counted(messages.length, "message")}.`
      : "There are none among these posts.";
    paged(part("copies"), messages, MESSAGES_A_PAGE, messageItem);
  }

  draw() {
    this.width = document.body.clientWidth;
    for (const [section, figure] of this.figures) showFigure(section, figure, this.data);
  }

  /** Scrolls to the section that the address names, and gives it the focus. */
  reveal() {
    const section = [...document.querySelectorAll("section")].find(({ id }) => id === this.view.at);
    section?.scrollIntoView();
    section?.focus({ preventScroll: true });
  }

  /** Typing into one field is one step back, not one for each letter. */
  go(address, typedIn = null) {
    if (address !== location.hash)
      history[typedIn && typedIn === history.state ? "replaceState" : "pushState"](typedIn, "", address);
    this.show();
  }

  change({ name, type, checked, value }) {
    const cleared = { by: { split: "", against: "" }, split: { by: "", against: "" } }[name];
    const view = { ...this.view, ...cleared, [name]: type === "checkbox" ? checked && "1" : value };
    view.at = control(name).closest("section")?.id;
    this.go(addressOf(view), ["search", "date"].includes(type) ? name : null);
  }
}

async function start() {
  const report = new Report(await readData());
  const root = document.documentElement;
  for (const input of controls) input.oninput = () => report.change(input);
  document.onclick = event => {
    const address = event.target.closest("a")?.getAttribute("href");
    if (!address?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    report.go(address);
    report.reveal();
  };
  part("filters").onsubmit = event => event.preventDefault();
  part("filters").onreset = event => {
    event.preventDefault();
    report.go("#");
  };
  onpopstate = () => report.show();
  onresize = () => report.width !== document.body.clientWidth && report.draw();
  // So that nothing is scrolled to a place under the filters.
  const keepClear = () => root.style.setProperty("--filters", `${part("filters").offsetHeight}px`);
  new ResizeObserver(keepClear).observe(part("filters"));
  report.show();
  keepClear();
  report.reveal();
  document.body.ariaBusy = "false";
}

start();
