// The findings that open the report. Each is a list of strings, and of {text, link} for what leads somewhere.

/** Where some shares are corrected, every share says which kind it is. */
const kind = (selection, { corrected }) =>
  corrected ? ", corrected" : selection.data.sample.length >= FEWEST_CODED ? ", not corrected" : "";
const withRange = (selection, found) => `95% interval ${range(found)}${kind(selection, found)}`;
const highest = (items, value) =>
  items.reduce((best, item) => (value(item) > value(best) ? item : best), items[0]);

/** The actors of which a finding may speak. */
const solidActors = selection =>
  selection.actors.filter(group => !group.few && group.name !== selection.data.no_actor);

/** Each item with its `found` share. They are all corrected or none is, so that they can be ranked. */
function comparable(selection, items) {
  const correct = items.every(({ rows, label }) => canCorrect(rows, label.id));
  return items.map(item => ({ ...item, found: selection.estimate(item.rows, item.label, correct) }));
}

function overallFinding(selection) {
  const [any] = selection.labels("propaganda");
  const { rows } = selection;
  if (!any) return null;
  const found = selection.estimate(rows, any);
  const top = highest(
    comparable(
      selection,
      selection.labels("technique").map(label => ({ rows, label })),
    ),
    item => item.found.share,
  );
  return [
    found.corrected ? "An estimated " : "The model finds that ",
    {
      text: `${percent(found.share)} of the ${number(rows.length)} ${selection.unit}`,
      link: selection.link(any),
    },
    `${selection.view.weight ? "," : ""} use a propaganda technique (${withRange(selection, found)}).`,
    ...(top?.found.share
      ? [
          " The commonest is ",
          { text: top.label.name.toLowerCase(), link: selection.link(top.label) },
          ` (${percent(top.found.share)}${kind(selection, top.found)}).`,
        ]
      : []),
  ];
}

function actorsFinding(selection) {
  const [label] = selection.labels("propaganda");
  const solid = solidActors(selection);
  if (!label || solid.length < 2) return null;
  const coded = solid.filter(group => canCorrect(group.rows, label.id));
  const actors = coded.length > 1 ? coded : solid;
  const ranked = comparable(
    selection,
    actors.map(group => ({ ...group, label })),
  ).sort((a, b) => b.found.share - a.found.share);
  if (ranked[0].found.share === ranked.at(-1).found.share) return null;
  const shown = ({ list, found, ...group }) => [
    { text: markedName(group), link: selection.link(label, list) },
    ` (${percent(found.share)} of ${counted(found.posts, "post")}${kind(selection, found)})`,
  ];
  return [
    "The share is highest for ",
    ...shown(ranked[0]),
    " and lowest for ",
    ...shown(ranked.at(-1)),
    actors.length < selection.actors.length
      ? `, among the ${actors.length} actors with enough ${actors === coded ? "coded posts" : "posts"}.`
      : ".",
  ];
}

/** The largest clear difference of those that the view compares. */
function contrastFinding(selection, { table, problem }) {
  if (problem) return null;
  const { by = "actor", split } = selection.view;
  const clear = table.filter(row => row.clear);
  const solid = new Map(solidActors(selection).map(group => [group.name, markedName(group)]));
  const side = name => (split ? `posts ${name}` : (by === "actor" && solid.get(name)) || name);
  const telling = clear.filter(
    row =>
      Math.min(row.posts, row.against_posts) >= FEW_POSTS &&
      (split || by !== "actor" || solid.has(row.group)),
  );
  const subject = {
    text: split ? `before and after ${dateName(dayOf(split))}` : `by ${by}`,
    link: addressOf({ ...selection.view, at: "contrast" }),
  };
  const top = highest(telling, row => Math.abs(row.difference));
  if (top) {
    return [
      `Of ${counted(table.length, "comparison")} `,
      subject,
      `, ${number(clear.length)} ${clear.length === 1 ? "shows" : "show"} a clear difference. `,
      `The largest is in “${top.label_name}”: ${percent(top.share)} for ${side(top.group)}, against ${percent(top.against_share)} for ${side(top.against)} `,
      `(${points(top.difference)} points, 95% interval ${points(top.low)} to ${points(top.high)}${kind(selection, top)}).`,
      (top.accounts === 1) !== (top.against_accounts === 1) ? " One side is a single account." : "",
    ];
  }
  const population = {
    text: "take them as the whole population",
    link: addressOf({ ...selection.view, population: "1" }),
  };
  return [
    "No difference ",
    subject,
    ` is clear of chance${clear.length ? ", other than for tiny groups" : ""}.`,
    ...(selection.clustered && accountsIn(selection.rows) > 1
      ? [" That treats these accounts as a sample. If they are all that you study, ", population, "."]
      : []),
  ];
}

function narrativeFindings(selection) {
  const actors = solidActors(selection);
  const everyone = { name: "These posts", rows: selection.rows, list: {} };
  return (actors.length || everyone.rows.length < FEW_POSTS ? actors : [everyone])
    .flatMap(({ rows, list, ...group }) => {
      const labels = selection.labels("narrative").filter(label => rows.every(row => applies(label, row)));
      const top = highest(
        comparable(
          selection,
          labels.map(label => ({ rows, label })),
        ),
        item => item.found.share,
      );
      return top?.found.share
        ? [
            [
              `${markedName(group)}: the leading narrative is `,
              { text: `“${top.label.name}”`, link: selection.link(top.label, list) },
              `, in ${percent(top.found.share)} of ${counted(rows.length, "post")} (${withRange(selection, top.found)}).`,
            ],
          ]
        : [];
    })
    .slice(0, ACTORS_SHOWN);
}

function accountFinding(selection) {
  const { label } = selection;
  const labelled = selection.rows.filter(row => row.final.has(label.id));
  const [top, next] = selection.groups("account", labelled);
  if (!next || top.rows.length === next.rows.length) return null;
  return [
    `The account with the most posts ${label.family === "propaganda" ? "that use a technique" : `labelled “${label.name}”`} is `,
    { text: top.name, link: selection.link(label, top.list) },
    `, with ${number(top.rows.length)} of the ${number(labelled.length)}.`,
  ];
}

function copiesFinding(selection, messages) {
  const link = addressOf({ ...selection.view, at: "copies" });
  return messages.length
    ? [
        "Several accounts posted ",
        { text: `${counted(messages.length, "message")} in nearly the same words`, link },
        ", apart from reposts.",
      ]
    : null;
}

function findings(selection, contrasted, messages) {
  if (selection.problem) return [[selection.problem]];
  const found = [
    overallFinding(selection),
    actorsFinding(selection),
    contrastFinding(selection, contrasted),
    ...narrativeFindings(selection),
    accountFinding(selection),
    copiesFinding(selection, messages),
  ].filter(Boolean);
  return found.length ? found : [["These posts are too few, or have too few labels, for a finding."]];
}

/** What a reader must know before quoting the findings. */
function cautions(selection) {
  const guessed = sum(selection.actors, group => Math.round(group.guessed * group.rows.length));
  const few = selection.actors.filter(group => group.few);
  return sentences(
    selection.data.sample.length >= FEWEST_CODED
      ? "A corrected share allows for the model's errors, from a sample that was coded blind. It cannot be compared with one that is not."
      : "These are a model's labels. Nobody has coded enough of a blind sample to correct them, so the true shares may lie outside the intervals.",
    guessed && `The actor of ${counted(guessed, "post")} was guessed.`,
    few.length &&
      `Too few posts to rank, with under ${FEW_POSTS}: ${few.length > 5 ? counted(few.length, "actor") : listed(few.map(group => `${group.name} (${group.rows.length})`))}.`,
  );
}
