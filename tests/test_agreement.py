"""Alpha and kappa, against other libraries, and what a run's agreement is worked out from."""

import shutil
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from diplolens import DiplolensError, Marks, Run, review_agreement, review_import
from diplolens.evaluation.reliability import reliability
from tests.conftest import review


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 40), st.floats(0, 0.6))
def test_alpha_and_kappa_match_other_libraries_with_missing_codes_too(seed, coders, posts, missing):
    rng = np.random.default_rng(seed)
    codes = 1.0 * ((rng.random((posts, 1)) < 0.3) ^ (rng.random((posts, coders)) < 0.15))
    codes[rng.random(codes.shape) < missing] = np.nan
    found, paired = reliability(codes), codes[(~np.isnan(codes)).sum(1) > 1]
    assert found.posts == len(paired)
    if len({*paired[~np.isnan(paired)]}) < 2:
        assert found.alpha is found.kappa is None
        return
    assert found.alpha == pytest.approx(krippendorff.alpha(codes.T, level_of_measurement="nominal"))
    pairs = (codes[:, pair] for pair in combinations(range(coders), 2))
    pairs = (pair[~np.isnan(pair).any(1)] for pair in pairs)
    kappas = [cohen_kappa_score(*pair.T) for pair in pairs if len({*pair.flat}) > 1]
    assert found.kappa == (pytest.approx(np.mean(kappas)) if kappas else None)
    assert found.alpha_interval[0] <= found.alpha <= found.alpha_interval[1]


def test_agreement_on_two_cases_is_not_called_certain():
    found = reliability(np.array([[1.0, 1]] * 2 + [[0, 0]] * 98))
    assert found.alpha == 1
    assert found.alpha_interval[0] < 0.5


def test_agreement_is_of_blind_codes_and_is_not_raised_by_settling(hundred_posts):
    run = shutil.copy(hundred_posts, "study.run")
    review(run, 50, "doubt")
    with pytest.raises(DiplolensError, match=r"no blind codes.*in sight"):
        review_agreement(run)
    with Run.open(run) as stored:
        said = {row["id"]: "doubt" in row["model_techniques"] for row in stored.results()}
    ana = [{"id": id_, "doubt": n % 3 == 0} for n, id_ in enumerate(said)][:40]
    review_import(run, ana, coder="Ana")
    review_import(run, [ana[0] | {"doubt": 0}, *ana[1:30]], coder="Ben")
    before = review_agreement(run)
    assert (before.coders, before.labels["doubt"].posts) == ({"Ana": 40, "Ben": 30}, 30)
    kappa = cohen_kappa_score([row["doubt"] for row in ana], [*said.values()][:40])
    assert before.labels["doubt"].against_model["Ana"].kappa == pytest.approx(kappa)
    (dispute,) = before.disagreements
    assert (dispute.codes, dispute.settled) == ({"Ana": True, "Ben": False}, None)
    with Run.open(run) as stored:
        stored.reviews.save(1, Marks(frozenset(["doubt"])), ["doubt"], "Ana", "settled")
    after = review_agreement(run)
    assert (after.labels, after.disagreements[0].settled) == (before.labels, True)
