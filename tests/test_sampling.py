"""Which codes form the sample that corrects the shares, and with what probabilities."""

import shutil
from pathlib import Path

import pytest

from diplolens import Marks, Run
from diplolens.runs.store.catalogue import Catalogue
from diplolens.runs.store.orders import draw_order, store_order
from diplolens.runs.store.reviews import Code
from diplolens.runs.store.sampling import coded_sample


@pytest.fixture
def catalogue(hundred_posts):
    with Run.open(Path(shutil.copy(hundred_posts, "study.run"))) as run:
        yield Catalogue.whole(run)


def code(catalogue, entries, *yes, coder="ana", kind="blind", labels=None):
    marks, every = Marks(frozenset(yes)), [x.id for x in catalogue.run.codebook.labels]
    codes = [Code(e.post, coder, kind, marks, frozenset(labels or every)) for e in entries]
    catalogue.run.reviews.save_all(codes)


def test_only_the_blind_start_of_a_random_order_is_the_sample(catalogue):
    order = catalogue.shuffled()
    code(catalogue, order[:20] + order[60:70], "doubt")
    code(catalogue, order[:30], "flag_waving", kind="assisted")
    rows = coded_sample(catalogue.run)
    assert {row.position for row in rows if row.blind} == {e.position for e in order[:20]}
    assert {row.position for row in rows if not row.blind} == {e.position for e in order[20:30]}
    for row in (row for row in rows if row.blind):
        assert row.yes == {"doubt", "propaganda"}
        assert row.coded == {*catalogue.entries[row.position - 1].applying}
        assert [*row.probabilities.values()] == pytest.approx([0.2] * len(row.coded))


def test_a_skipped_row_or_label_lowers_the_probability_and_many_end_the_sample(catalogue):
    order = catalogue.shuffled()
    code(catalogue, order[:5] + order[6:20] + order[30:40], labels=["doubt"])
    code(catalogue, order[:5], coder="ben", labels=["flag_waving"])
    rows = {row.position: row for row in coded_sample(catalogue.run)}
    assert len(rows) == 19
    expected = {"doubt": 0.19, "flag_waving": 0.05}
    assert rows[order[0].position].probabilities == pytest.approx(expected)


def test_a_majority_or_a_settlement_decides_and_a_tie_stays_in_the_sample(catalogue):
    order = catalogue.shuffled()[:60]
    code(catalogue, order, "doubt")
    code(catalogue, order, coder="ben")
    code(catalogue, order[:5], "doubt", coder="chen")
    code(catalogue, order[:1], kind="settled", labels=["doubt"])
    rows = {row.position: row for row in coded_sample(catalogue.run)}
    rows = [rows[entry.position] for entry in order]
    assert ["doubt" in row.yes for row in rows[:5]] == [False, True, True, True, True]
    assert [bool(row.unsettled) for row in rows] == [False] * 5 + [True] * 55
    assert 18 <= sum("doubt" in row.yes for row in rows[5:]) <= 37


def test_samples_that_oversample_and_that_have_other_seeds_are_combined(catalogue):
    heavy = draw_order(catalogue, 1, lambda entry: 100.0 if entry.position <= 5 else 1.0)
    store_order(catalogue, heavy)
    code(catalogue, [catalogue.entries[p - 1] for p in [*heavy.weights][:24]])
    code(catalogue, catalogue.shuffled()[:30])
    for row in coded_sample(catalogue.run):
        expected = 1 if row.position <= 5 else 1 - (1 - 19 / 95) * (1 - 0.3)
        assert row.probability == pytest.approx(expected, abs=0.03)
