"use strict";
// A cell stands for `count` posts that are alike in their account, their labels and their review.

const FEWEST_REVIEWED = 30;
const Z = 1.959964;

/** Student's t at 97.5%, by its expansion around the normal, which is within 3% from df = 2. */
function critical(df) {
  if (df < 2) return 4.303 * (12.706 / 4.303) ** (2 - Math.max(df, 1));
  return Z + 2.37227 / df + 2.8225 / df ** 2 + 2.55585 / df ** 3 + 1.58953 / df ** 4;
}

/** Wilson's interval for as many independent posts as would give this variance. */
function wilson(share, posts, t) {
  const pull = t * t / posts;
  const half = t * Math.sqrt(share * (1 - share) / posts + pull / posts / 4);
  return [(share + pull / 2 - half) / (1 + pull), (share + pull / 2 + half) / (1 + pull)];
}

/**
 * The variance of a sum whose terms are alike within an account, and its degrees of freedom.
 * Both allow for a few accounts having most of the posts.
 */
function clustered(cells, posts, term) {
  const accounts = new Map();
  const several = new Set(cells.map(cell => cell.account)).size > 1;
  let variance = 0, squares = 0;
  for (const cell of cells) {
    if (cell.account === null || !several) {
      variance += cell.count * term(cell) ** 2;
      squares += cell.count;
      continue;
    }
    if (!accounts.has(cell.account)) accounts.set(cell.account, { sum: 0, posts: 0 });
    const account = accounts.get(cell.account);
    account.sum += cell.count * term(cell);
    account.posts += cell.count;
  }
  for (const account of accounts.values()) {
    variance += account.sum ** 2 / (1 - account.posts / posts);
    squares += account.posts ** 2;
  }
  return { variance, df: Math.max(1, posts ** 2 / squares - 1) };
}

function total(cells, value = () => 1) {
  return cells.reduce((sum, cell) => sum + cell.count * value(cell), 0);
}

/** The share of these cells' posts that have a label, with its 95% interval. */
function estimate(cells, label, { correct = true } = {}) {
  const posts = total(cells), sample = cells.filter(cell => cell.sampled);
  const labelled = total(cells, cell => cell.final.has(label)), reviewed = total(sample);
  const corrected = correct && reviewed >= FEWEST_REVIEWED;
  const [share, low, high] = corrected
    ? poweredByPredictions(cells, sample, label)
    : asLabelled(cells, label, labelled / posts);
  const within = value => Math.min(Math.max(value, 0), 1);
  return { posts, labelled, share: within(share), low: within(low), high: within(high), reviewed, corrected };
}

function asLabelled(cells, label, share) {
  const posts = total(cells);
  const { variance, df } = clustered(cells, posts, cell => (cell.final.has(label) - share) / posts);
  if (!variance) return [share, ...wilson(share, posts, Z)];
  return [share, ...wilson(share, Math.min(posts, share * (1 - share) / variance), critical(df))];
}

/** The model's share over all posts, plus its mean error on the reviewed sample. */
function poweredByPredictions(cells, sample, label) {
  const posts = total(cells), reviewed = total(sample);
  const error = cell => cell.final.has(label) - cell.model.has(label);
  const said = total(cells, cell => cell.model.has(label)) / posts;
  const bias = total(sample, error) / reviewed;
  const term = cell =>
    (cell.model.has(label) - said) / posts + (cell.sampled ? (error(cell) - bias) / reviewed : 0);
  const all = clustered(cells, posts, term);
  const ofErrors = total(sample, cell => (error(cell) - bias) ** 2) / reviewed ** 2;
  // Half an error each way, since a sample that shows none does not prove that there are none.
  const variance = Math.max(all.variance, ofErrors) + 1 / reviewed ** 2;
  const df = Math.min(all.df, reviewed - 1);
  const share = Math.min(Math.max(said + bias, 0), 1), half = critical(df) * Math.sqrt(variance);
  return [share, share - half, share + half];
}
