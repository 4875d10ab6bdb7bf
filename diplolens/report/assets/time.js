// The figure of a label's share over time.

const FEWEST_PLOTTED = 5;
const MOST_PERIODS = 60;

/** A point for each period in which a group has posts. Those in which its drawn posts begin and end may be parts. */
function seriesOf(selection, group, unit, isDrawn) {
  const { label } = selection;
  const period = PERIODS[unit];
  const days = daysOf(group.rows.filter(row => isDrawn(row.day))) ?? [];
  const periods = [...groupBy(group.rows, row => period.of(row.day))].filter(([, rows]) =>
    rows.some(weightOf),
  );
  return periods
    .sort((a, b) => a[0] - b[0])
    .map(([index, rows]) => {
      const [start, end] = [period.start(index), period.start(index + 1)];
      const found = selection.estimate(rows, label, false);
      const part =
        days.length > 0 && ((start < days[0] && days[0] < end) || (start <= days[1] && days[1] < end - 1));
      return {
        row: { [unit]: isoDate(start), actor: group.name, ...named(label), ...found, part_period: part },
        start,
        end,
        part,
        few: rows.length < FEWEST_PLOTTED,
        value: found.share,
        low: found.low,
        high: found.high,
        tooltip: `The ${unit} from ${dateName(start)}: ${tooltip(found)}`,
        link: selection.link(label, { ...group.list, since: isoDate(start), until: isoDate(end - 1) }),
      };
    });
}

function timeFigure(selection) {
  const { label, view } = selection;
  const applying = selection.rows.filter(row => applies(label, row));
  const dated = applying.filter(row => row.day !== null);
  const actors = selection.groups("actor", dated);
  if (!actors.length)
    return {
      problem: applying.length
        ? "None of these posts has a date."
        : `“${label.name}” applies to none of these posts.`,
    };
  const shown = largest(actors).length;
  const rows = actors.slice(0, shown).flatMap(group => group.rows);
  const drawn = daysOf(view.from || view.to || view.period === "year" ? rows : withoutOutliers(rows));
  const unit = view.period ?? periodFor(drawn, MOST_PERIODS);
  const { of, start } = PERIODS[unit];
  const span = [start(of(drawn[0])), start(of(drawn[1]) + 1)];
  const inSpan = day => span[0] <= day && day < span[1];
  const series = actors.map(group => ({ group, points: seriesOf(selection, group, unit, inSpan) }));
  const table = series.flatMap(({ points }) => points.map(point => point.row));
  const panels = series
    .slice(0, shown)
    .map(({ group, points }) => ({
      heading: group.name,
      remark: sizeNote(group),
      colour: group.colour,
      days: span,
      points: points.filter(point => inSpan(point.start)),
    }));
  const outside = sum(rows, row => !inSpan(row.day));
  return {
    title: `${titleOf(label)}, by ${unit}`,
    table,
    panels,
    note: sentences(
      `The share of each actor's ${selection.unit} that have this label.`,
      described(label),
      selection.intervalNote,
      correctionNote(table),
      `Lines break where a ${unit} has no posts, or fewer than ${FEWEST_PLOTTED} (a grey tick).`,
      panels.some(panel => panel.points.some(point => point.part && !point.few)) &&
        `At a hollow point, the posts cover only part of the ${unit}.`,
      dated.length < applying.length &&
        `Left out: ${counted(applying.length - dated.length, "post")} with no date.`,
      outside &&
        `Not drawn: ${counted(outside, "post")} far in time from the rest, shown by year or when dates are chosen.`,
      hiddenNote(actors.length, shown, "actor"),
    ),
  };
}
