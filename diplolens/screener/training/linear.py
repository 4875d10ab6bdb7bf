"""Fitting linear models: wide ones over n-grams, and small ones over signals."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression

from diplolens.screener.ngrams import BUCKETS, Grams, NgramModel
from diplolens.signals.maths import Floats, logit

_FEWEST_TEXTS = 2
_PRIOR_TEXTS = 8


def fit_ngrams(texts: Sequence[str], targets: Floats, c: float) -> NgramModel:
    """One logistic regression for each column of `targets`, where NaN means not known."""
    idf, features = _features(texts)
    weights = np.zeros((BUCKETS, targets.shape[1]), np.float32)
    biases = np.zeros(targets.shape[1], np.float32)
    for output, column in enumerate(targets.T):
        # A soft target is a positive and a negative row that share one row's weight.
        yes, no = np.flatnonzero(column > 0), np.flatnonzero(column < 1)
        if not len(yes) or not len(no):
            biases[output] = logit((len(yes) + 0.5) / (len(yes) + len(no) + 1))
            continue
        ratio = _scaling(features[yes], column[yes], features[no], 1 - column[no])
        model = LogisticRegression(alpha=1 / c, solver="newton-cg")
        rows = features[np.r_[yes, no]]
        rows.data *= ratio[rows.indices]
        model.fit(
            rows,
            np.r_[np.ones(len(yes)), np.zeros(len(no))],
            sample_weight=np.r_[column[yes], 1 - column[no]],
        )
        weights[:, output], biases[output] = model.coef_[0] * ratio, model.intercept_[0]
    return NgramModel.quantised(idf, weights, biases)


def _scaling(yes: sparse.csr_matrix, yeses: Floats, no: sparse.csr_matrix, noes: Floats) -> Floats:
    """How unevenly each n-gram falls between the classes. Key words then count more."""
    total = yeses.sum() + noes.sum()
    rates = [
        (rows.sign().T @ weights) / weights.sum() + _PRIOR_TEXTS / total
        for rows, weights in ((yes, yeses), (no, noes))
    ]
    scale: Floats = np.sqrt(np.abs(np.log(rates[0] / rates[1])))
    return scale


def _features(texts: Sequence[str]) -> tuple[Floats, sparse.csr_matrix]:
    frequency = np.zeros(BUCKETS)
    for text in texts:
        frequency[Grams.of(text).buckets] += 1
    idf = (1 + np.log((1 + len(texts)) / (1 + frequency))) * (frequency >= _FEWEST_TEXTS)
    buckets = [np.zeros(0, np.int32)]
    values: list[Floats] = [np.zeros(0)]
    for grams in map(Grams.of, texts):
        buckets.append(grams.buckets.astype(np.int32))
        values.append(grams.values(idf))
    ends = np.cumsum([*map(len, buckets)])
    shape = (len(texts), BUCKETS)
    return idf, sparse.csr_matrix((np.concatenate(values), np.concatenate(buckets), ends), shape)


def log_loss(log_odds: Floats, truth: Floats) -> Floats:
    losses: Floats = np.logaddexp(0, log_odds) - truth * log_odds
    return losses


def logistic(
    features: Floats,
    truth: Floats,
    offset: Floats | float,
    spread: Floats,
    centre: Floats | float = 0,
    counts: Floats | float = 1,
) -> Floats:
    """Logistic regression with a normal prior on each weight: `centre`, give or take `spread`.

    `counts` says how much each row counts.
    """

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights + offset
        pull = (weights - centre) / spread**2
        value = (counts * log_loss(scores, truth)).sum() + pull @ (weights - centre) / 2
        return float(value), features.T @ (counts * (special.expit(scores) - truth)) + pull

    start = np.zeros(features.shape[1]) + centre
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x
