// What each figure shows. A figure has a `title`, a `note`, its `table` and its `panels`, or else a `problem`.
// A panel has a `heading`, perhaps a `definition` and a `remark`, and either `bars` or the `points` of a line.

const ACTORS_SHOWN = 6;
const MOST_BARS = 30;
const TOP_BARS = 15;

const named = label => ({ label: label.id, label_name: label.name });
const described = label => sentences(`Its definition: ${label.description}`, recallNote(label));
const RECALL =
  "Recall is the part of the true cases that the model finds. Where it is low, an uncorrected share may be far too small.";

function tooltip(found) {
  const review = found.corrected ? ` Corrected from ${counted(found.reviewed, "coded post")}.` : "";
  return `${percent(found.share)} (${range(found)}). ${number(found.labelled)} of ${counted(found.posts, "post")} are labelled so.${review}`;
}

function shareBar(selection, group, label, found) {
  return {
    value: found.share,
    low: found.low,
    high: found.high,
    text: percent(found.share),
    interval: range(found),
    corrected: found.corrected,
    faint: group.few,
    colour: group.colour,
    tooltip: tooltip(found),
    link: selection.link(label, group.list),
  };
}

/** The groups that get a bar or a panel of their own: the largest, and tiny ones only if there is room. */
function largest(groups) {
  const shown = groups.length <= ACTORS_SHOWN || groups[1].few ? groups : groups.filter(group => !group.few);
  return shown.slice(0, ACTORS_SHOWN);
}

const hiddenNote = (all, shown, noun) =>
  all > shown && `The table also has ${counted(all - shown, `smaller ${noun}`)}.`;

function sharesNote(selection, groups, panels) {
  const bars = panels.flatMap(panel => panel.bars);
  return sentences(
    selection.intervalNote,
    correctionNote(bars),
    bars.some(bar => bar.faint) && `An outlined bar has fewer than ${FEW_POSTS} posts.`,
    groups.some(group => group.guessed) &&
      "“Guessed” means that the input named no actor, and the model inferred one.",
  );
}

function shareRows(selection, labels) {
  return selection.actors.flatMap(group =>
    labels
      .filter(label => applies(label, group.rows[0]))
      .map(label => {
        const found = selection.estimate(group.rows, label);
        const row = {
          actor: group.name,
          ...named(label),
          ...found,
          accounts: group.accounts,
          guessed: group.guessed,
          recall: label.recall?.recall ?? "",
        };
        return { group, label, row, bar: shareBar(selection, group, label, found) };
      }),
  );
}

function techniquesFigure(selection) {
  const labels = selection.labels("propaganda", "technique");
  const shares = shareRows(selection, labels);
  const shown = largest(selection.actors);
  const table = shares.map(share => share.row);
  if (!labels.length) return { problem: "The run has no techniques." };
  // The first panel says all that is known of each group, and the others only its size.
  const panels = labels.map((label, n) => ({
    heading: label.name,
    definition: label.description,
    remark: recallNote(label),
    bars: shares
      .filter(share => share.label === label && shown.includes(share.group))
      .map(({ group, bar }) => ({
        ...bar,
        name: markedName(group),
        detail: sizeNote(n ? { rows: group.rows, few: group.few } : group),
      })),
  }));
  return {
    title: "Propaganda techniques by actor",
    table,
    panels,
    note: sentences(
      `The share of each actor's ${selection.unit} that use a technique.`,
      RECALL,
      sharesNote(selection, shown, panels),
      hiddenNote(selection.actors.length, shown.length, "actor"),
    ),
  };
}

function narrativesFigure(selection) {
  const shares = shareRows(selection, selection.labels("narrative"));
  const table = shares.map(share => share.row);
  if (!shares.length) return { problem: "The codebook has no narratives for these posts' actors." };
  const byActor = groupBy(shares, share => share.group);
  const shown = largest([...byActor.keys()]);
  const panels = shown.map(group => ({
    heading: group.name,
    remark: sizeNote(group),
    bars: byActor
      .get(group)
      .map(({ label, bar }) => ({
        ...bar,
        name: titleOf(label),
        definition: label.description,
        detail: label.recall && `Recall: ${roughly(label.recall.recall)}.`,
        tooltip: sentences(bar.tooltip, recallNote(label)),
      })),
  }));
  return {
    title: "Strategic narratives by actor",
    table,
    panels,
    note: sentences(
      `The share of each actor's ${selection.unit} that clearly support a narrative. Posts that are only “leaning”, where a fair reading supports it, are not counted.`,
      shares.some(({ label }) => label.recall) &&
        `${RECALL} It is shown where it was measured, on the coded sample or else in tests of the screener.`,
      sharesNote(selection, shown, panels),
      hiddenNote(byActor.size, shown.length, "actor"),
    ),
  };
}

function actorsFigure(selection) {
  const { label } = selection;
  const shares = shareRows(selection, [label]);
  const shown = shares.slice(0, MOST_BARS);
  if (!shares.length) return { problem: `“${label.name}” applies to none of these posts.` };
  const panels = [...groupBy(shown, share => share.group.few)].map(([few, own]) => ({
    heading: few ? `Fewer than ${FEW_POSTS} posts: too few to rank` : `${FEW_POSTS} posts or more`,
    bars: own.map(({ group, bar }) => ({ ...bar, name: group.name, detail: sizeNote(group) })),
  }));
  return {
    title: `${titleOf(label)}, for every actor`,
    table: shares.map(share => share.row),
    panels,
    note: sentences(
      `The share of each actor's ${selection.unit} that have this label.`,
      described(label),
      sharesNote(
        selection,
        shown.map(share => share.group),
        panels,
      ),
      hiddenNote(shares.length, shown.length, "actor"),
    ),
  };
}

function contrastFigure(selection) {
  const found = rememberedContrast(selection);
  if (found.problem) return found;
  const compared = found.comparisons.filter(({ rows }) => rows.length);
  const shown = largest(compared.map(({ group }) => group));
  const panels = compared
    .filter(({ group }) => shown.includes(group))
    .map(({ group, against, rows }) => ({
      heading: `${group.name}, against ${against.name}`,
      remark: [group, against]
        .map(side => sizeNote({ accounts: accountsIn(side.rows), ...side }))
        .join("; against "),
      bars: rows.map(row => ({
        name: titleOf(selection.data.labels.get(row.label)),
        detail: `${percent(row.share)} against ${percent(row.against_share)}${row.clear ? ": clear" : ""}`,
        value: row.difference,
        low: row.low,
        high: row.high,
        text: points(row.difference),
        interval: `${points(row.low)} to ${points(row.high)}`,
        corrected: row.corrected,
        faint: !row.clear,
        colour: group.colour,
        tooltip: `${number(row.posts)} against ${counted(row.against_posts, "post")}. Adjusted p = ${row.p_adjusted.toPrecision(2)}.`,
        link: selection.link({ id: row.label }, group.list),
      })),
    }));
  const note = sentences(
    found.note,
    "An outlined bar is not clear.",
    hiddenNote(compared.length, shown.length, "group"),
  );
  return { title: found.title, note, table: found.table, panels, format: points };
}

function accountsFigure(selection) {
  const { label } = selection;
  const groups = selection.groups("account");
  const shares = groups
    .filter(group => group.rows.some(row => row.final.has(label.id)))
    .map(group => ({
      group,
      actors: selection.groups("actor", group.rows),
      found: selection.estimate(group.rows, label, false),
    }))
    .sort((a, b) => b.found.labelled - a.found.labelled);
  if (!shares.length)
    return {
      problem: groups.length
        ? `No account here has a post with “${label.name}”.`
        : "None of these posts names its account.",
    };
  const actorOf = actors => actors.map(markedName).join(" or ");
  const bars = shares
    .slice(0, TOP_BARS)
    .map(({ group, actors, found }) => ({
      name: group.name,
      detail: actorOf(actors),
      value: found.labelled,
      text: number(found.labelled),
      interval: `${percent(found.share)} of ${number(found.posts)}`,
      colour: actors.length > 1 ? GREY : actors[0].colour,
      tooltip: tooltip(found),
      link: selection.link(label, group.list),
    }));
  const table = shares.map(({ group, actors, found }) => ({
    account: group.name,
    actor: actorOf(actors),
    ...named(label),
    ...found,
  }));
  return {
    title: `${titleOf(label)}: the accounts with the most posts`,
    table,
    panels: [{ bars }],
    format: number,
    note: sentences(
      "Bars count the posts that have this label.",
      described(label),
      `Beside each bar is the share of the account's ${selection.unit}. Not corrected for the model's errors.`,
      hiddenNote(shares.length, bars.length, "account"),
    ),
  };
}

function togetherFigure(selection) {
  const sets = [...groupBy(selection.rows, row => row.final)];
  const labels = selection.labels("technique", "narrative");
  const both = (a, b) => sum(sets, ([final, rows]) => (final.has(a.id) && final.has(b.id) ? rows.length : 0));
  const present = labels
    .map(label => ({ ...label, posts: both(label, label) }))
    .filter(label => label.posts)
    .sort((a, b) => a.posts - b.posts);
  const pairs = present.flatMap((a, m) =>
    present.filter(b => b !== a).map((b, n) => ({ a, b, count: both(a, b), rarerFirst: m <= n })),
  );
  const bars = pairs
    .filter(pair => pair.rarerFirst && pair.count)
    .sort((x, y) => y.count - x.count)
    .slice(0, TOP_BARS)
    .map(({ a, b, count }) => ({
      name: titleOf(a),
      detail: `with ${titleOf(b)}`,
      value: count,
      text: number(count),
      interval: `${percent(count / a.posts)} of ${number(a.posts)}`,
      colour: GREY,
      tooltip: `${number(count)} of ${counted(a.posts, "post")}.`,
      link: selection.link(a, { also: b.id }),
    }));
  if (!bars.length) return { problem: "No post here has two labels." };
  return {
    title: "The labels that most often occur together",
    panels: [{ bars }],
    format: number,
    table: pairs.map(({ a, b, count }) => ({
      ...named(a),
      other: b.id,
      other_name: b.name,
      posts: a.posts,
      with_other: count,
      share: count / a.posts,
    })),
    note: "Bars count the posts that have both labels. Beside each is their share of the posts that have the first. Neither weighted nor corrected. The table has every pair.",
  };
}

const FIGURES = {
  techniques: techniquesFigure,
  narratives: narrativesFigure,
  contrast: contrastFigure,
  time: timeFigure,
  actors: actorsFigure,
  accounts: accountsFigure,
  together: togetherFigure,
};

function figureOf(selection, name) {
  return selection.problem
    ? { problem: selection.problem }
    : { format: percent, scope: selection.scope, ...FIGURES[name](selection) };
}
