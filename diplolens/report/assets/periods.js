// Days, weeks, months, quarters and years. Each numbers its periods, and gives a period's first day.

function ofMonths(months, name) {
  return {
    of: day => {
      const date = new Date(day * DAY);
      return Math.floor((12 * date.getUTCFullYear() + date.getUTCMonth()) / months);
    },
    start: index => Date.UTC(Math.floor((index * months) / 12), (index * months) % 12) / DAY,
    name,
  };
}

const PERIODS = {
  day: { of: day => day, start: index => index, name: dateName },
  // Weeks start on Monday, and day 0 was a Thursday.
  week: { of: day => Math.floor((day + 3) / 7), start: index => 7 * index - 3, name: dateName },
  month: ofMonths(1, monthName),
  quarter: ofMonths(3, monthName),
  year: ofMonths(12, day => isoDate(day).slice(0, 4)),
};

/** The name of the shortest period of which these days have no more than `most`. */
function periodFor([first, last], most) {
  return Object.keys(PERIODS).find(name => PERIODS[name].of(last) - PERIODS[name].of(first) < most) ?? "year";
}

/** At most `most` round dates between two days, each with its text. */
function dateTicks([first, last], most) {
  const { of, start, name } = PERIODS[periodFor([first, last], 2 * most)];
  const days = Array.from({ length: of(last) - of(first) + 1 }, (_, n) => start(of(first) + n)).filter(
    day => day >= first,
  );
  return days
    .filter((_, n) => n % Math.ceil(days.length / most) === 0)
    .map(day => ({ value: day, text: name(day) }));
}

/**
 * Without the few stray dates that would squeeze the rest together: those beyond Tukey's outer
 * fences, and at most one row in a hundred at each end, rounded up.
 */
function withoutOutliers(rows) {
  const days = Int32Array.from(rows, row => row.day).sort();
  const [low, high] = [0.25, 0.75].map(part => days[Math.floor(part * days.length)]);
  const reach = Math.max(3 * (high - low), 90);
  const most = Math.min(Math.ceil(days.length / 100), days.length - 1);
  const [first, last] = [Math.min(low - reach, days[most]), Math.max(high + reach, days.at(-1 - most))];
  return rows.filter(row => first <= row.day && row.day <= last);
}
