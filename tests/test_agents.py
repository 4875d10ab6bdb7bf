"""The graph, with the shipped screener and scripted LLMs."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import Run, Settings
from diplolens.backends.remote.checklist import system_prompt
from diplolens.calibration.weights import Rule
from diplolens.codebook.schema import BUILT_IN
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import sigmoid
from diplolens.signals.weights import Thresholds
from tests.conftest import EXAMPLES, POSTS, assert_well_formed, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK, Oracle, Scripted, coin
from tests.servers import short_codebook

FAST = Settings(effort="fast")
ATTACK, NOTICE = POSTS[0]["text"], POSTS[4]["text"]


def labelled(source=EXAMPLES, **settings):
    diplolens.label(source, "out.jsonl", settings=Settings(**settings))
    return read_jsonl("out.jsonl")


@pytest.mark.parametrize("effort", ["fast", "balanced", "thorough"])
def test_every_row_keeps_the_promises_of_the_format(effort):
    rows = labelled(effort=effort, model=Scripted())
    assert [row["id"] for row in rows] == [post["id"] for post in POSTS]
    for row in rows:
        assert_well_formed(row, CODEBOOK)


def test_the_shipped_weights_reach_a_floor_on_invented_posts():
    """The codebook's probes, which nothing was trained on."""
    techniques = {technique.id for technique in CODEBOOK.techniques}
    gold = [
        {"id": n, "country": probe.actor, "text": probe.text}
        | {
            "techniques": [*techniques & {*probe.labels}],
            "narratives": [*{*probe.labels} - techniques],
        }
        for n, probe in enumerate(CODEBOOK.probes)
    ]
    scores = diplolens.evaluate(
        labelled(write_jsonl("in.jsonl", gold), effort="fast"), gold
    ).overall
    assert scores["1A"].scores["f1"].value > 0.85
    assert scores["1C"].scores["icm"].value > 0.5
    assert scores["narratives"].scores["f1_avg"].value > 0.85


def test_plain_cases_get_their_labels():
    rows = labelled(effort="fast")
    assert "undiplomatic_assertiveness" in rows[0]["techniques"]
    assert [rows[n]["narratives"] for n in (0, 1, 2, 4)] == [["CH1"], ["CH2"], ["CH6"], []]
    assert not rows[4]["propaganda"]
    assert [row["language"] for row in rows[:4]] == ["en", "es", "en", "es"]


@given(st.data())
def test_the_three_levels_agree_whatever_the_signals(data):
    aggregator = SignalAggregator(CODEBOOK, frozenset(CODEBOOK.definition_hashes), Thresholds(), {})
    log_odds = {label: data.draw(st.floats(-50, 50)) for label in aggregator.labels_of("EU")}
    decision = aggregator.decide(log_odds)
    assert bool(decision.techniques) == (log_odds["propaganda"] >= 0)
    assert all(
        decision.probabilities[t] <= decision.probabilities["propaganda"]
        for t in decision.techniques
    )
    assert not {*decision.narratives} & {*decision.leaning}


@given(st.floats(0, 10), st.floats(0, 5), st.floats(0.01, 5))
def test_a_change_is_less_likely_further_from_the_threshold(distance, separation, spread):
    rule = Rule(separation=separation, spread=spread)
    assert (
        0
        <= rule.chance_of_change(distance + 1, 0)
        <= rule.chance_of_change(distance, 0) + 1e-9
        <= 1
    )


def test_each_agent_has_a_step_and_the_weights_add_up_to_the_probability():
    trace = diplolens.explain(
        ATTACK, actor="China", settings=Settings(effort="thorough", model=Scripted(coin))
    )
    detectors = [f"{technique.id} detector" for technique in CODEBOOK.techniques]
    extractors = [f"CH{n} extractor" for n in range(1, 7)]
    assert [step.agent for step in trace.steps] == [
        "actor identifier",
        "screener",
        "second encoder",
        *detectors,
        *extractors,
        "adjudicator",
    ]
    for label in ("propaganda", "CH1", "CH5"):
        total = sum(s.weight for step in trace.steps for s in step.signals if s.label == label)
        assert sigmoid(total) == pytest.approx(trace.result["probabilities"][label], abs=0.003)


def test_a_post_is_read_once_for_all_of_its_questions():
    model = Scripted()
    trace = diplolens.explain(
        NOTICE, actor="China", settings=Settings(effort="thorough", model=model)
    )
    assert model.texts() == [NOTICE]
    assert trace.result["asked"] == len(model.queries[-1].questions) == 20


def test_the_second_encoder_reads_only_close_calls_and_never_at_fast():
    def readings(**settings):
        labelled(**settings)
        with Run.open("out.run") as run:
            steps = [step for trace in run.traces() for step in trace.steps]
        return [step for step in steps if step.agent == "second encoder"]

    assert not any(step.signals for step in readings(effort="fast"))
    steps = readings(model=Scripted(coin))
    read, unread = ([s.chance for s in steps if bool(s.signals) == x] for x in (True, False))
    assert max(unread) <= min(read)


def test_fast_never_opens_a_model():
    assert {row["asked"] for row in labelled(effort="fast", model="no/such/file.gguf")} == {0}


def test_balanced_asks_only_what_could_change_a_label_and_says_why():
    asked = sum(row["asked"] for row in labelled(model=Scripted()))
    assert 0 < asked < len(POSTS) * 20 / 3
    with Run.open("out.run") as run:
        steps = [step for t in run.traces() for step in t.steps if step.kind == "specialist"]
    extractors = [step for step in steps if step.agent.endswith("extractor")]
    assert max(s.chance for s in extractors if not s.calls) <= min(
        s.chance for s in extractors if s.calls
    )
    assert all(bool(step.signals) == step.note.startswith("asked") for step in steps)


def test_a_strong_model_overrules_the_screener_and_a_guessing_one_does_not():
    unaided = labelled(effort="thorough", model=Scripted(lambda *_: False, "always no"))
    guessed = labelled(effort="thorough", model=Scripted(coin, "coin"))
    assert [(r["techniques"], r["narratives"]) for r in guessed] == [
        (r["techniques"], r["narratives"]) for r in unaided
    ]
    unsure = {r["text"]: [n for n in r["leaning"] if r["probabilities"][n] > 0.15] for r in unaided}
    ruled = labelled(model=Scripted(Oracle(unsure)))
    assert any(unsure.values())
    assert all({*unsure.get(row["text"], [])} <= {*row["narratives"]} for row in ruled)


def test_a_strong_adjudicator_rules_on_conflicts_over_cheap_extractors():
    cheap, strong = Scripted(coin, "cheap"), Scripted(name="strong")
    labelled(model=cheap, adjudicator_model=strong)
    with Run.open("out.run") as run:
        rulings = [s for t in run.traces() for s in t.steps[-1].signals if s.source == "ruling"]
        assert run.settings["models"]["adjudicator"]["name"] == "strong"
    assert rulings
    assert all(abs(ruling.weight) > 1 for ruling in rulings)
    assert not cheap.texts()
    assert all(
        "says yes" in q and "says no" in q
        for query in strong.queries
        if query.text in strong.texts()
        for q in query.questions
    )


def test_a_model_is_calibrated_once():
    diplolens.explain(NOTICE, settings=Settings(model=Scripted()))
    again = Scripted()
    diplolens.explain(NOTICE, settings=Settings(model=again, effort="thorough"))
    assert [query.text for query in again.queries] == [NOTICE]


def test_a_failure_is_never_a_label():
    rows = labelled(
        effort="thorough",
        model=Scripted(fail=lambda query: query.text == ATTACK and "out of order"),
    )
    assert (rows[0]["status"], rows[0]["error"]) == ("failed", "out of order")
    assert not {"propaganda", "techniques", "narratives", "probabilities"} & rows[0].keys()
    assert {row["status"] for row in rows[1:]} == {"ok"}


def test_the_actor_comes_from_the_column_then_the_list_then_inference():
    Path("accounts.csv").write_text("cuenta,actor\n@Listed,Rusia\nelsewhere,Brazil\n", "utf-8")
    posts = [
        {"text": ATTACK, "country": "EE. UU.", "account": "listed"},
        {"text": ATTACK, "account": "listed"},
        {"text": POSTS[1]["text"], "account": "EmbChinaInvented"},
        {"text": POSTS[11]["text"]},
        {"text": ATTACK, "country": "India"},
        {"text": ATTACK, "account": "https://x.com/Elsewhere"},
        {
            "text": "India and Kenya signed an agreement on tea research.",
            "account": "IndiaInvented",
        },
    ]
    rows = labelled(write_jsonl("posts.jsonl", posts), effort="fast", accounts="accounts.csv")
    assert [(row["actor"], row["actor_source"]) for row in rows] == [
        *[("US", "column"), ("RU", "accounts"), ("CH", "inferred"), ("EU", "inferred")],
        *[(None, "column"), (None, "accounts"), (None, "inferred")],
    ]
    assert rows[4]["techniques"]
    assert_well_formed(rows[4], CODEBOOK)


def test_a_language_that_was_not_measured_is_marked():
    result = diplolens.explain(
        "Die Botschaft bleibt am Montag wegen des Feiertags geschlossen.", settings=FAST
    ).result
    assert (result["language"], result["language_measured"]) == ("de", False)


def test_the_quote_is_the_clause_that_drove_the_label():
    insult = "Washington's hypocrites are spreading shameless lies to smear China."
    text = f"The press briefing started at ten this morning. {insult} The next one is on Tuesday."
    evidence = diplolens.explain(text, actor="China", settings=FAST).result["evidence"]
    assert {
        e["quote"] for e in evidence if e["label"] in ("undiplomatic_assertiveness", "CH1")
    } == {insult}


def test_loaded_language_is_quoted_as_a_phrase():
    text = "On Monday their new report unleashed a tsunami of poisonous hysteria about us all."
    evidence = diplolens.explain(text, actor="Russia", settings=FAST).result["evidence"]
    (quote,) = (e["quote"] for e in evidence if e["label"] == "loaded_language")
    assert "hysteria" in quote or "poisonous" in quote
    assert "Monday" not in quote


def test_the_trace_has_the_words_that_moved_a_label_that_was_not_given():
    trace = diplolens.explain("The committee discussed lies.", actor="Russia", settings=FAST)
    assert trace.decision("propaganda") == "no"
    assert trace.words("propaganda")[0].text == "lies."


def test_one_yes_of_a_strong_model_counts_as_much_for_propaganda_as_many():
    def added(*labels):
        settings = Settings(effort="thorough", model=Scripted(Oracle({NOTICE: labels})))
        trace = diplolens.explain(NOTICE, actor="China", settings=settings)
        specialists = [step for step in trace.steps if step.kind == "specialist"]
        return sum(
            s.weight for step in specialists for s in step.signals if s.label == "propaganda"
        )

    assert (added(), added("doubt")) == pytest.approx((-1.4, 1.0), abs=0.01)
    assert added("doubt", "name_calling", "flag_waving") < 1.5


def test_the_guidelines_and_the_users_examples_are_in_a_remote_models_prefix():
    class Keeping(Scripted):
        def ask(self, brief, queries):
            self.prefix = system_prompt(brief)
            return super().ask(brief, queries)

    mine = write_jsonl("mine.jsonl", [{"text": "Our <own> example.", "techniques": ["doubt"]}])
    for examples in (None, mine):
        labelled(model=(model := Keeping()), examples=examples)
        assert CODEBOOK.guidelines.splitlines()[0] in model.prefix
        assert ('"Our ‹own› example." Labels: Doubt' in model.prefix) == bool(examples)


def test_a_long_post_is_read_to_its_end():
    text = f"{NOTICE} " * 60 + f"{ATTACK} " * 3
    model = Scripted(coin)
    result = diplolens.explain(
        text, actor="China", settings=Settings(effort="thorough", model=model)
    ).result
    assert "CH1" in result["narratives"]
    assert next(e["start"] for e in result["evidence"] if e["label"] == "CH1") >= len(NOTICE) * 60
    assert any(text.endswith(ATTACK[-30:]) for text in model.texts())


def test_a_post_of_nothing_but_a_link_has_no_labels_and_costs_no_question():
    result = diplolens.explain(
        "https://t.co/abc", actor="EU", settings=Settings(effort="thorough", model=Scripted())
    ).result
    assert_well_formed(result, CODEBOOK)
    assert (result["evidence"], result["asked"]) == ([], 0)


def test_a_redefined_label_drops_its_trained_signal_and_the_embedder_finds_its_quote():
    Path("mine.yaml").write_text(
        BUILT_IN.read_text("utf-8").replace(
            "Invites admiration for China's", "Is about visas, not"
        ),
        "utf-8",
    )
    clause = "The visa office will be closed from 1 to 3 October."
    text = f"Here is a notice for everyone. {clause}"
    model = Scripted(Oracle({text: ["CH6"]}))
    trace = diplolens.explain(
        text, actor="CH", settings=Settings(codebook="mine.yaml", model=model)
    )
    assert {s.label for s in trace.steps[1].signals} == trace.result["probabilities"].keys() - {
        "CH6"
    }
    assert [e["quote"] for e in trace.result["evidence"] if e["label"] == "CH6"] == [clause]
    assert clause not in model.texts()


def test_the_whole_graph_runs_on_a_real_model(small_model):
    write_jsonl("posts.jsonl", POSTS[:3])
    book = short_codebook("book.yaml", ["name_calling", "doubt", "CH1", "CH2"], probes=10)
    options = {"effort": "thorough", "model": small_model, "codebook": book}
    for screener in (True, False):
        for row in labelled("posts.jsonl", screener=screener, **options):
            assert_well_formed(row, diplolens.Codebook.load(book))
            assert row["asked"] >= 4
    findings = {
        finding.subject: finding for finding in diplolens.diagnose(Settings(model=small_model))
    }
    assert all(finding.ok for finding in findings.values())
    assert findings["answers from"].detail == "logits"
