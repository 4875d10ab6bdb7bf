// Showing a figure on the page, and saving it.

const TWO_COLUMNS = 820;

function save(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

async function asPng(figure, zoom) {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(asSvg(figure))}` });
  await image.decode();
  const canvas = element("canvas", { width: zoom * image.width, height: zoom * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(resolve => canvas.toBlob(resolve));
}

function showPanels(chart, figure) {
  const count = chart.clientWidth >= TWO_COLUMNS && figure.panels.length > 1 ? 2 : 1;
  const axis = axisOf(figure);
  const width = Math.floor((chart.clientWidth - GUTTER * (count - 1)) / count);
  // Even a single column would let a printed page break inside a figure.
  chart.style.columns = count > 1 ? count : "";
  chart.replaceChildren(
    ...figure.panels.map(panel => {
      const drawn = new DOMParser().parseFromString(
        asDocument(drawPanel(panel, axis, width, true), width),
        "image/svg+xml",
      );
      return element(
        "figure",
        {},
        panel.heading &&
          element(
            "figcaption",
            {},
            element("h3", {}, panel.heading),
            element("p", {}, sentences(panel.definition, panel.remark)),
          ),
        drawn.documentElement,
      );
    }),
  );
}

function showFigure(section, figure, data) {
  const chart = section.querySelector(".chart");
  const heading = section.querySelector("h2");
  heading.textContent = figure.title ?? heading.dataset.title;
  section.querySelector(".note").textContent = figure.problem ?? figure.note;
  section.querySelector(".save").hidden = Boolean(figure.problem);
  if (figure.problem) chart.replaceChildren();
  else showPanels(chart, figure);
  const blobs = {
    svg: () => new Blob([asSvg(figure)], { type: "image/svg+xml" }),
    png: () => asPng(figure, data.zoom),
    csv: () => new Blob([asCsv(figure)], { type: "text/csv" }),
  };
  for (const [format, blob] of Object.entries(blobs)) {
    section.querySelector(`.${format}`).onclick = async () =>
      save(`${data.name}-${section.id}.${format}`, await blob());
  }
}

function showFindings(section, selection, sentencesFound) {
  const piece = part => (typeof part === "string" ? part : element("a", { href: part.link }, part.text));
  section.querySelector(".scope").textContent = selection.scope;
  section
    .querySelector("ul")
    .replaceChildren(...sentencesFound.map(parts => element("li", {}, ...parts.map(piece))));
  section.querySelector(".caution").textContent = selection.problem ? "" : cautions(selection);
}
