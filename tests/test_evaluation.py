import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import DiplolensError, Run, Settings, evaluate
from diplolens.cli import scores as shown_scores
from diplolens.cli import traces
from diplolens.debugger.filters import Gold
from diplolens.runs.store.catalogue import Catalogue
from tests.conftest import POSTS, cli, review, write_jsonl
from tests.scripted import CODEBOOK

ASSERTIVE, LOADED, FLAG = "undiplomatic_assertiveness", "loaded_language", "flag_waving"
TEN = [
    *[([], [])] * 3,
    ([], [LOADED]),
    ([FLAG], [FLAG]),
    ([LOADED], []),
    ([ASSERTIVE, LOADED], [ASSERTIVE]),
    (["name_calling", ASSERTIVE], ["name_calling", ASSERTIVE, LOADED]),
    (["doubt"], ["appeal_to_fear"]),
    (["ad_populum", FLAG], [FLAG]),
]


def rows(field, values, **more):
    return [{"id": str(n), field: value, **more} for n, value in enumerate(values)]


def scored(pairs):
    return evaluate(
        rows("techniques", [p for _, p in pairs]), rows("techniques", [g for g, _ in pairs])
    )


@pytest.mark.parametrize(
    ("posts", "true", "icm", "f1"), [(3604, 617, 0.3048, 0.4532), (3471, 509, 0.2967, 0.4604)]
)
def test_1a_gives_the_published_most_frequent_class_scores(posts, true, icm, f1):
    gold = rows("propaganda", [n < true for n in range(posts)])
    scores = evaluate(rows("propaganda", [False] * posts), gold).overall["1A"].scores
    assert (scores["icm"].value, scores["f1"].value) == pytest.approx((icm, f1), abs=5e-5)
    assert (scores["icm"].baseline, scores["f1"].baseline) == pytest.approx((icm, f1), abs=5e-5)


@pytest.mark.parametrize(
    ("task", "icm", "f1"), [("1B", 0.588268, 0.6875), ("1C", 0.539933, 0.535714)]
)
def test_1b_and_1c_give_pyevalls_scores(task, icm, f1):
    scores = scored(TEN).overall[task].scores
    assert (scores["icm"].value, scores["f1"].value) == pytest.approx((icm, f1), abs=1e-6)
    assert scores["icm"].low < icm < scores["icm"].high


def recursive_icm(pairs):
    """ICM as its authors define it, to hold our closed form against."""
    parent = {t.id: f"g:{t.group}" for t in CODEBOOK.techniques} | {
        f"g:{g.id}": "true" for g in CODEBOOK.groups
    }

    def path(node):
        return [node, *path(parent[node])] if node in parent else [node]

    pairs = [(set(g) or {"false"}, set(p) or {"false"}) for g, p in pairs]

    def information(labels):
        if not labels:
            return 0.0
        first, *rest = sorted(labels)
        have = sum(any(first in path(label) for label in gold) for gold, _ in pairs)
        common = {
            next((node for node in path(first) if node in path(other)), None) for other in rest
        }
        return (
            -math.log2(max(have, 1) / len(pairs)) + information(rest) - information(common - {None})
        )

    raw = sum(2 * information(p) + 2 * information(g) - 3 * information(p | g) for g, p in pairs)
    best = sum(information(gold) for gold, _ in pairs)
    return min(max((raw + best) / (2 * best), 0), 1)


techniques = st.lists(st.sampled_from([t.id for t in CODEBOOK.techniques]), unique=True, max_size=3)


@given(st.lists(st.tuples(techniques, techniques), max_size=12))
def test_icm_agrees_with_its_recursive_definition(pairs):
    pairs = [*pairs, ([], []), (["doubt"], ["doubt"])]
    assert scored(pairs).overall["1C"].scores["icm"].value == pytest.approx(recursive_icm(pairs))


def test_a_leaning_is_wrong_when_strict_and_right_when_lenient():
    gold = rows("narratives", [["CH1"], ["CH1"], [], [], []], country="China", language="es")
    gold[2]["leaning"] = gold[4]["leaning"] = ["CH1"]
    result = evaluate(rows("narratives", [["CH1"], [], ["CH1"], ["CH1"], []]), gold)
    scores = {name: score.value for name, score in result.overall["narratives"].scores.items()}
    assert (scores["f1_strict"], scores["f1_lenient"]) == pytest.approx((2 / 5, 4 / 6))
    assert scores["f1_avg"] == pytest.approx((2 / 5 + 4 / 6) / 2)
    assert scores["macro_f1_strict"] == pytest.approx(2 / 5)
    own = result.labels["CH1"]
    assert (own.precision, own.recall, own.support, own.too_few) == (1 / 3, 1 / 2, 2, True)
    assert result.by_language["es"] == result.by_actor["CH"] == result.overall


def test_failed_and_missing_posts_are_counted_and_score_as_wrong():
    gold = rows("propaganda", [True, False, False, False])
    labels = [
        *gold[:2],
        {"id": "2", "status": "failed", "error": "x"},
        {"id": "extra", "propaganda": True},
    ]
    result = evaluate(labels, gold)
    assert (result.posts, result.failed, result.missing, result.not_in_gold) == (4, 1, 1, 1)
    assert result.overall["1A"].scores["f1"].value == pytest.approx((1 + 2 / 4) / 2)


def test_partly_labelled_posts_count_for_1a_only():
    gold = rows("techniques", [[], [FLAG], [], None])
    gold[2]["all_levels"] = False
    gold[3] |= {"propaganda": True, "all_levels": False}
    overall = evaluate(rows("techniques", [[], [FLAG], [FLAG], [FLAG]]), gold).overall
    assert (overall["1A"].posts, overall["1C"].posts, overall["1C"].scores["icm"].value) == (
        4,
        2,
        1,
    )


def test_official_gold_is_matched_by_language_and_old_techniques_are_merged():
    def entry(language, groups, own):
        return {
            "test_case": "x",
            "id": 1,
            "language": language,
            "label_task1": True,
            "label_task2": groups,
            "label_task3": own,
        }

    gold = [
        entry(
            "en", ["2 discrediting the opponent"], ["2 discrediting the opponent - scapegoating"]
        ),
        entry("es", ["4 appeal to authority"], ["4 appeal to authority - bandwagoning"]),
    ]
    Path("gold.json").write_text(json.dumps(gold))
    labels = [
        {"id": "1", "language": "es", "techniques": []},
        {"id": "1", "language": "en", "techniques": [ASSERTIVE]},
    ]
    assert [task.scores["f1"].value for task in evaluate(labels, "gold.json").overall.values()] == [
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ([{"id": "0", "techniques": ["dout"]}], "row 1: 'dout' is none of"),
        ([{"id": "0", "text": "unlabelled"}], "has no labels"),
        ([{"id": "other", "propaganda": True}], "No id of"),
    ],
)
def test_useless_gold_is_refused(gold, cause):
    with pytest.raises(DiplolensError, match=cause):
        evaluate(rows("propaganda", [True]), gold)


def test_the_command_prints_a_table_or_json():
    write_jsonl("gold.jsonl", rows("techniques", [gold for gold, _ in TEN]))
    write_jsonl("labels.jsonl", rows("techniques", [said for _, said in TEN]))
    assert "0.5399" in cli("evaluate", "labels.jsonl", "--gold", "gold.jsonl").stdout
    printed = json.loads(cli("evaluate", "labels.jsonl", "--gold", "gold.jsonl", "--json").stdout)
    assert printed["overall"]["1B"]["scores"]["f1"]["value"] == 0.6875


def texts(count):
    return [{"text": f"Note {n} &amp; more", "propaganda": n % 3 == 0} for n in range(count)]


@given(st.permutations(range(12)), st.integers(3, 12))
def test_gold_with_no_ids_is_paired_by_text(order, size):
    labels = [post | {"id": str(n)} for n, post in enumerate(texts(12), 1)]
    gold = [texts(12)[n] | {"text": f"Note {n} & more"} for n in order[:size]]
    result = evaluate(labels, [*gold, {"text": "Not labelled.", "propaganda": None}])
    assert (result.posts, result.missing, result.not_in_gold) == (size, 0, 12 - size)
    assert result.overall["1A"].scores["f1"].value == 1


@pytest.mark.parametrize("other", ["Note 1 &amp; more", "Something else"])
def test_an_id_whose_texts_differ_is_an_error(other):
    labels = [post | {"id": f"p{n}"} for n, post in enumerate(texts(3))]
    with pytest.raises(DiplolensError, match="id p0 has different texts"):
        evaluate(labels, [labels[0] | {"text": other}])


def test_gold_in_html_is_paired_by_its_plain_text():
    gold = [{"id": "1", "content": "<p>Aid &amp; trade</p>", "propaganda": False}]
    assert evaluate([{"id": "1", "text": "Aid & trade", "propaganda": False}], gold).missing == 0


def test_rows_with_neither_id_nor_text_are_paired_only_if_there_are_as_many():
    labels = rows("propaganda", [True, False, True])
    with pytest.raises(DiplolensError, match="cannot be paired"):
        evaluate(labels, [{"propaganda": True}])


def test_a_narrative_with_no_case_is_left_out_of_the_macro_score():
    gold = rows("narratives", [["CH1"], ["RU2"], []])
    assert evaluate(gold, gold).overall["narratives"].scores["macro_f1_avg"].value == 1
    wrong = rows("narratives", [["CH1"], ["RU2"], ["US3"]])
    assert evaluate(wrong, gold).overall["narratives"].scores["macro_f1_avg"].value == 2 / 3


def test_scores_and_differences_of_reviewed_runs_say_whose_labels_they_compare(capsys):
    posts = [{"text": post["text"]} for post in POSTS[:3]]
    for name, order, technique in (("a", posts, "doubt"), ("b", posts[::-1], FLAG)):
        source = write_jsonl(f"{name}.jsonl", order)
        review(
            diplolens.label(source, settings=Settings(effort="fast")).run,
            order.index(posts[0]),
            technique,
        )
    whose = "the model's labels in a.run (not its reviews)", "the reviews in b.run"
    result, (standing,) = evaluate("a.run", "b.run"), diplolens.compare("b.run", {"a": "a.run"})
    assert (result.scored, result.against) == (standing.scored, standing.against) == whose
    found = diplolens.diff("a.run", "b.run")
    assert (found.compared, found.changed, found.reviews_differ) == (3, 0, 1)
    shown_scores.show(result, as_json=False)
    traces.show_diff(found, as_json=False)
    printed = " ".join(capsys.readouterr().out.split())
    assert all(said in printed for said in (*whose, "They differ on 1 posts"))
    gold = Gold(Path("b.run"), Path("a.run"), CODEBOOK)
    with Run.open("a.run") as run:
        assert [bool(gold.of(e)) for e in Catalogue.whole(run).entries] == [True, False, False]


def test_many_posts_get_the_interval_that_resampling_each_post_would_give():
    """They are sorted by their outcome, which resampling them in blocks must not be misled by."""
    posts, hits = 8000, 6400
    gold = rows("narratives", [["CH1"]] * posts)
    said = rows("narratives", [["CH1"]] * hits + [["CH2"]] * (posts - hits))
    score = evaluate(said, gold).overall["narratives"].scores["f1_strict"]
    assert score.value == 0.8
    assert score.high - score.low == pytest.approx(2 * 1.96 * (0.8 * 0.2 / posts) ** 0.5, rel=0.1)


def test_ids_past_64_bits_and_half_an_emoji_are_read_exactly():
    gold = [
        {"id": 10**21, "propaganda": True},
        {"id": 10**21 + 1, "propaganda": False, "text": "Cut \ud83d"},
    ]
    labels = [post | {"id": str(post["id"])} for post in gold[::-1]]
    result = evaluate(labels, write_jsonl("gold.jsonl", gold))
    assert (result.missing, result.overall["1A"].scores["f1"].value) == (0, 1)


def test_a_probability_that_is_no_number_is_refused_with_its_row():
    labels = rows("propaganda", [True], p_propaganda="high")
    with pytest.raises(DiplolensError, match="row 1: a probability is not a number"):
        evaluate(labels, rows("propaganda", [True]))
