"use strict";
// Shares, differences and their 95% intervals. The page and the commands both run this file.
//
// A row has an `account` (or null), a `weight`, and the sets of labels `model` and `final`.
// A row of the blind sample also has `coded`: its human labels `yes`, and for each label that was
// coded, its inclusion probability in `chances`.

const FEWEST_CODED = 30;
const FEWEST_CASES = 20;
const LARGE_DF = 1000;

function sum(items, value) {
  let total = 0;
  for (const item of items) total += value(item);
  return total;
}

const weightOf = row => row.weight;
const codedFor = (rows, label) => rows.filter(row => row.coded?.chances.has(label));
const canCorrect = (rows, label) => codedFor(rows, label).filter(weightOf).length >= FEWEST_CODED;

/** Kish's effective sample size. */
const effectiveSize = (rows, weight) => sum(rows, weight) ** 2 / sum(rows, row => weight(row) ** 2) || 0;

/** The t above which `isBelow(t)` is false, by bisection. */
function solve(isBelow) {
  let low = 0;
  let high = 64;
  for (let step = 0; step < 32; step++) {
    const middle = (low + high) / 2;
    if (isBelow(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** The two-sided tail of Student's t. With t = √df tan(angle), its density is a power of a cosine. */
function tail(t, df) {
  const area = from => {
    const step = (Math.PI / 2 - from) / 1000;
    let total = 0;
    for (let n = 0.5; n < 1000; n++) total += Math.cos(from + n * step) ** (df - 1);
    return total * step;
  };
  return area(Math.atan(t / Math.sqrt(df))) / area(0);
}

const criticalValues = new Map();

function critical(df) {
  if (!criticalValues.has(df))
    criticalValues.set(
      df,
      solve(t => tail(t, df) > 0.05),
    );
  return criticalValues.get(df);
}

/** Rounded, so that few critical values have to be worked out. */
const roundedDf = df => Number(Math.min(Math.max(df, 1), LARGE_DF).toPrecision(df < 20 ? 2 : 1));

/** Wilson's interval for a share of `size` independent posts. */
function wilson({ share, size }, t) {
  const pull = (t * t) / size;
  const half = t * Math.sqrt((share * (1 - share)) / size + pull / size / 4);
  return {
    low: Math.max(0, (share + pull / 2 - half) / (1 + pull)),
    high: Math.min(1, (share + pull / 2 + half) / (1 + pull)),
  };
}

/** The share as labelled. `influence` is a row's term in the estimate's error. */
function asLabelled(rows, label) {
  const total = sum(rows, weightOf);
  const share = sum(rows, row => row.weight * row.final.has(label)) / total;
  const influence = row => (row.weight * (row.final.has(label) - share)) / total;
  return { share, influence, padding: Infinity, observed: effectiveSize(rows, weightOf) };
}

/** The coders' share among the posts with and without the model's label, weighted by their numbers. */
function postStratified(rows, label) {
  const total = sum(rows, weightOf);
  const sample = codedFor(rows, label);
  const expanded = row => row.weight / row.coded.chances.get(label);
  const strata = [false, true].map(said => {
    const part = sum(rows, row => row.weight * (row.model.has(label) === said)) / total;
    const coded = sample.filter(row => row.model.has(label) === said);
    const covered = sum(coded, expanded);
    const mean = covered
      ? sum(coded, row => expanded(row) * row.coded.yes.has(label)) / covered
      : Number(said);
    // Errors are measured from the stratum's own mean, which makes them a little too small.
    const scale =
      coded.length > 1 && covered ? (part / covered) * Math.sqrt(coded.length / (coded.length - 1)) : 0;
    return { part, mean, scale, size: effectiveSize(coded, expanded) };
  });
  const share = Math.min(
    1,
    sum(strata, ({ part, mean }) => part * mean),
  );
  const influence = row => {
    const { mean, scale } = strata[Number(row.model.has(label))];
    const error = row.coded?.chances.has(label)
      ? scale * expanded(row) * (row.coded.yes.has(label) - mean)
      : 0;
    return (row.weight * (mean - share)) / total + error;
  };
  // About half an error more in each stratum, since a sample that shows none does not prove that there are none.
  const padding = sum(strata, ({ part, size }) => (part / (size + 1.5)) ** 2 / 2);
  return { share, influence, padding, observed: effectiveSize(sample, expanded) };
}

/**
 * The variance of a sum of influences, taking the posts as independent and clustered by account.
 * The latter, and its degrees of freedom, allow for a few accounts having most of the weight.
 */
function variances(rows, influence, byAccount) {
  const total = sum(rows, weightOf);
  const accounts = new Map();
  let independent = 0;
  let clustered = 0;
  let concentration = 0;
  for (const row of rows) {
    const term = influence(row);
    const part = row.weight / total;
    independent += term ** 2;
    if (!byAccount || row.account === null || !part) {
      clustered += term ** 2;
      concentration += part ** 2;
      continue;
    }
    const account =
      accounts.get(row.account) ?? accounts.set(row.account, { term: 0, part: 0 }).get(row.account);
    account.term += term;
    account.part += part;
  }
  for (const account of accounts.values()) {
    account.term /= Math.sqrt(Math.max(1 - account.part, 1e-12));
    clustered += account.term ** 2;
    concentration += account.part ** 2;
  }
  return {
    independent,
    clustered,
    accounts,
    df: accounts.size ? roundedDf(1 / concentration - 1) : LARGE_DF,
  };
}

/** A share, with its `clustered` variance, and the `floor` that it would have if the posts were independent. */
function measure(rows, label, { corrected, clustered }) {
  const { share, influence, padding, observed } = (corrected ? postStratified : asLabelled)(rows, label);
  const { account } = rows.find(weightOf);
  const several = rows.some(row => row.weight && row.account !== account);
  const found = variances(rows, influence, clustered && several);
  const spread = share * (1 - share);
  const floor = Math.max(found.independent, Math.min(found.independent + padding, spread / observed));
  return { ...found, share, spread, floor, observed };
}

/**
 * A measured share, with the number of independent posts that would give its variance.
 * Under the critical value `t`, clustering then never makes an interval narrower.
 */
function sized(measured, t) {
  const { spread, clustered, observed } = measured;
  const shrink = (critical(LARGE_DF) / t) ** 2;
  const floor = measured.floor * shrink;
  const variance = Math.max(clustered, floor);
  return { ...measured, floor, variance, size: spread > 1e-12 ? spread / variance : observed / shrink };
}

/** The share of these rows that have a label, with its interval. Some row must have weight. */
function estimate(rows, label, { correct = true, clustered = true } = {}) {
  const corrected = correct && canCorrect(rows, label);
  const measured = measure(rows, label, { corrected, clustered });
  const t = critical(measured.df);
  return {
    posts: rows.length,
    labelled: sum(rows, row => row.final.has(label)),
    share: measured.share,
    ...wilson(sized(measured, t), t),
    reviewed: codedFor(rows, label).length,
    corrected,
  };
}

/**
 * The first rows' share less the second's, with Newcombe's interval and a p-value.
 * Both shares are corrected, or neither is. An account that is in both is compared with itself.
 */
function difference(first, second, label, { clustered = true } = {}) {
  const corrected = canCorrect(first, label) && canCorrect(second, label);
  const sides = [first, second].map(rows => measure(rows, label, { corrected, clustered }));
  const shared = [...sides[0].accounts.keys()].filter(account => sides[1].accounts.has(account));
  const df = pooledDf(...sides, shared.length > 0);
  const [a, b] = sides.map(side => sized(side, critical(df)));
  const covariance = sum(shared, account => a.accounts.get(account).term * b.accounts.get(account).term);
  // Pairing cannot take away the chance variation between posts.
  const most = (a.variance - a.floor + b.variance - b.floor) / 2;
  const correlation = Math.min(covariance, most) / Math.sqrt(a.variance * b.variance) || 0;
  const combined = (x, y) => Math.sqrt(Math.max(0, x * x + y * y - 2 * correlation * x * y));
  const gap = a.share - b.share;
  const interval = t => {
    const [x, y] = [wilson(a, t), wilson(b, t)];
    return {
      low: gap - combined(a.share - x.low, y.high - b.share),
      high: gap + combined(x.high - a.share, b.share - y.low),
    };
  };
  const reached = solve(t => {
    const { low, high } = interval(t);
    return low > 0 || high < 0;
  });
  return {
    share: a.share,
    against_share: b.share,
    difference: gap,
    ...interval(critical(df)),
    p: Math.max(tail(reached, df), likelihoodRatioP(sides)),
    corrected,
  };
}

/**
 * The p-value of the G test with half of Yates's correction, taking the posts as independent. Far in the
 * tail, where Holm's method looks, Wilson's interval is much too sure about one or two cases of a rare label.
 */
function likelihoodRatioP(sides) {
  const groups = sides.map(side => sized({ ...side, clustered: 0 }, critical(LARGE_DF)));
  const pooled = sum(groups, ({ share, size }) => share * size) / sum(groups, ({ size }) => size);
  const term = (seen, expected) => (seen > 0 && expected > 0 ? seen * Math.log(seen / expected) : 0);
  const half = sum(groups, ({ share, size }) => {
    const excess = (share - pooled) * size;
    const cases = pooled * size + Math.sign(excess) * Math.max(0, Math.abs(excess) - 0.25);
    return term(cases, pooled * size) + term(size - cases, (1 - pooled) * size);
  });
  return tail(Math.sqrt(Math.max(0, 2 * half)), LARGE_DF);
}

/** Satterthwaite's degrees of freedom. An account in both groups counts once. */
function pooledDf(a, b, overlapping) {
  const [x, y] = [a, b].map(side => Math.max(side.clustered, side.floor) || 1 / side.observed ** 2);
  const pooled = (x + y) ** 2 / ((x * x) / a.df + (y * y) / b.df);
  return roundedDf(overlapping ? Math.min(pooled, Math.max(a.df, b.df)) : pooled);
}

/** Holm's adjusted p-values, in the same order. */
function holm(values) {
  const adjusted = [];
  let highest = 0;
  [...values.keys()]
    .sort((a, b) => values[a] - values[b])
    .forEach((index, rank) => {
      adjusted[index] = highest = Math.min(1, Math.max(highest, values[index] * (values.length - rank)));
    });
  return adjusted;
}

/** The part of the coders' cases that the model found, or null if they have too few. */
function sampleRecall(rows, label) {
  const cases = codedFor(rows, label).filter(row => row.coded.yes.has(label));
  const expanded = row => 1 / row.coded.chances.get(label);
  if (cases.length < FEWEST_CASES) return null;
  return {
    recall: sum(cases, row => expanded(row) * row.model.has(label)) / sum(cases, expanded),
    cases: cases.length,
  };
}
