import csv
import io
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from diplolens import Codebook, DiplolensError, Reply, Settings, discover, label
from diplolens.backends.base import CUT_OFF
from diplolens.cli.commands import app
from diplolens.discovery import features
from diplolens.discovery.claims import Claim, Wording
from diplolens.discovery.clustering import find_claims, shares
from diplolens.discovery.corpus import Corpus, Passage
from diplolens.discovery.draft import Draft
from diplolens.discovery.wording import read_wording
from diplolens.screener.embedding import DIMENSIONS, unit
from tests.conftest import NORLAND, ROOT, read_jsonl, review, write_jsonl
from tests.scripted import Scripted
from tests.standin import StandIn, completion

STUDY = ROOT / "examples" / "study.csv"
POSTS = list(csv.DictReader(STUDY.read_text("utf-8").splitlines()))
CODES = csv.DictReader(STUDY.with_name("study-coded.csv").read_text("utf-8").splitlines())
TRUTH = {row["id"]: next((name for name in row if row[name] == "1"), None) for row in CODES}
FAST = Settings(effort="fast")


def posts_of(*claims):
    return [post for post in POSTS if TRUTH[post["id"]] in claims]


def claim_in(text):
    """The commonest claim of the example posts that this text quotes."""
    quoted = (TRUTH[post["id"]] for post in POSTS if post["text"][:50] in text)
    return Counter(quoted).most_common(1)[0][0]


def reply(claim):
    return f"They want readers to believe that {claim} matter.\nA post counts if it shows {claim}."


def fits(text, question):
    return f"{claim_in(text)} matter" in question.lower()


class Writing(Scripted):
    def __init__(self, writer=reply, judge=fits, **more):
        super().__init__(judge, **more)
        self.writer, self.chats = writer, []

    def write(self, chat):
        self.chats.append(chat)
        return Reply(text=self.writer(claim_in(chat.turns[-1])))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The example's draft at `fast`, in a folder with its members and its caches."""
    folder = tmp_path_factory.mktemp("study")
    return discover(STUDY, folder / "draft.yaml", members=folder / "members.jsonl", settings=FAST)


@pytest.fixture
def drafted(study):
    """Runs `discover` on the example again, with its labels and embeddings already cached."""
    shutil.copytree(study.codebook.with_name("study.discovery"), "study.discovery")

    def again(model=None, source=STUDY, output="draft.yaml", effort="balanced", **more):
        settings = Settings(model=model, effort=effort) if model else FAST
        return discover(source, output, **{"members": "members.jsonl", "settings": settings} | more)

    return again


def members_of(narrative, path="members.jsonl"):
    return [row["id"] for row in read_jsonl(path) if narrative.id in row["narratives"]]


def named(found, claim):
    return [own for own in found.narratives if own.name == f"{claim.capitalize()} matter"]


def planted(count, claims=4, shift=0):
    """Posts that make these claims by turns, in two languages whose embeddings lie apart."""
    random, numbers = np.random.default_rng(0), np.arange(count)
    directions = unit(random.normal(size=(claims + 2, DIMENSIONS)))
    language = random.integers(2, size=count)
    noise = unit(random.normal(size=(count, DIMENSIONS)))
    vectors = directions[numbers % claims] + shift * directions[claims + language] + noise
    passages = [Passage(n, None, f"text {n}", None, "ab"[language[n]], None, ()) for n in numbers]
    rows = [(str(n), "ok") for n in numbers]
    return Corpus(rows, passages, unit(vectors).astype("f"), np.zeros((count, 1), "f"))


def test_each_actors_claims_are_found_and_routine_posts_are_in_none(study):
    members, found = study.codebook.with_name("members.jsonl"), set()
    assert [row["id"] for row in read_jsonl(members)] == [post["id"] for post in POSTS]
    for narrative in study.narratives:
        ids = members_of(narrative, members)
        own = [post for post in POSTS if post["id"] in ids]
        assert narrative.size == len(ids)
        assert {post["actor"] for post in own} == {narrative.actor}
        assert {*narrative.examples} <= {post["text"] for post in own}
        found.add(Counter(TRUTH[id_] for id_ in ids).most_common(1)[0][0])
    assert None not in found and len(found) >= 7
    assert study.members == sum(bool(row["narratives"]) for row in read_jsonl(members))


def test_without_an_llm_the_names_are_key_phrases(study):
    names = " ".join(narrative.name for narrative in study.narratives).lower()
    assert "laborator" in names and "sanctions" in names
    assert study.usage is None


def test_the_draft_goes_straight_into_label(study):
    codebook = Codebook.load(study.codebook)
    assert codebook.narratives == (*Codebook.load().narratives, *study.narratives)
    settings = Settings(codebook=study.codebook, effort="fast")
    label(write_jsonl("in.jsonl", posts_of("labs")[:2]), "out.jsonl", settings=settings)
    own = {narrative.id for narrative in study.narratives if narrative.actor == "Valdoria"}
    assert all(own <= row["probabilities"].keys() for row in read_jsonl("out.jsonl"))


def test_claims_are_found_across_languages():
    for claim in (claims := find_claims(planted(200, shift=2), 4)):
        assert len(set(claim.members % 4)) == 1 and len(claim.members) > 45
    assert len(claims) == 4


def test_a_claim_that_is_split_is_joined_and_posts_outside_the_sample_are_members(monkeypatch):
    monkeypatch.setattr(features, "_MOST_SAMPLED", 300)
    assert [len(claim.members) for claim in find_claims(planted(2000))] == [500] * 4


def test_one_message_many_times_is_no_claim():
    corpus = planted(300, claims=3)
    corpus.embeddings[200:] = unit(np.ones(DIMENSIONS))
    assert max(claim.members.max() for claim in find_claims(corpus)) < 200


def test_small_actors_and_posts_with_none_share_claims_that_have_no_actor():
    corpus = planted(200)
    actors = ["Karsk"] * 100 + ["KARSK"] * 20 + ["Drovia"] * 8 + [None] * 72
    passages = [own._replace(actor=a) for own, a in zip(corpus.passages, actors, strict=True)]
    groups = replace(corpus, passages=passages).by_actor()
    assert [(name, len(own)) for name, own in groups] == [("Karsk", 120), (None, 80)]


@given(st.integers(1, 40), st.lists(st.integers(0, 500), max_size=6))
def test_a_count_is_shared_out_whole(count, sizes):
    counts = shares(count, sizes)
    assert sum(counts) == min(count, sum(size // 3 for size in sizes))
    assert all(
        mine >= theirs
        for mine, size in zip(counts, sizes, strict=True)
        for theirs, other in zip(counts, sizes, strict=True)
        if size > other
    )


def test_count_is_the_most_narratives_of_all_actors(drafted):
    assert [own.actor for own in drafted(count=3).narratives] == ["Valdoria"] * 2 + ["Norland"]
    with pytest.raises(DiplolensError, match="from 1 to"):
        drafted(count=0)


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(["Russia", "RU", "A: b #c", None]))
def test_any_text_stays_text_in_the_draft(text, actor):
    corpus = planted(3)
    corpus = replace(corpus, passages=[own._replace(text=text) for own in corpus.passages])
    claim = Claim(actor, np.arange(3), Wording("no", "A: [b]"))
    draft = Draft(corpus, [claim], Codebook.load())
    draft.write_codebook(file := io.BytesIO())
    Path("any.yaml").write_bytes(file.getvalue())
    assert Codebook.load("any.yaml").narratives[-1:] == tuple(draft.narratives)


def test_the_llm_words_claims_and_merges_twins_and_a_rerun_is_free(drafted):
    found = drafted(model := Writing())
    assert len(model.chats) > len(found.narratives) == len({n.name for n in found.narratives})
    (labs,) = named(found, "labs")
    assert labs.description == "Shows labs."
    assert all(claim_in(example) == "labs" for example in labs.examples)
    assert len(model.queries) <= 6 * len(model.chats)
    again = drafted(model := Writing(), output="other.yaml")
    assert (model.chats, model.queries, again.narratives) == ([], [], found.narratives)


def test_twins_in_other_words_are_merged_if_each_fits_the_others_posts(drafted):
    numbers = iter(range(99))
    found = drafted(Writing(lambda claim: reply(claim).replace(".", f" {next(numbers)}.", 1)))
    assert sum(narrative.name.startswith("Green") for narrative in found.narratives) == 1


def test_at_thorough_every_member_fits_the_wording(drafted):
    for narrative in drafted(Writing(), effort="thorough").narratives:
        assert {TRUTH[id_] for id_ in members_of(narrative)} == {narrative.name[:-7].lower()}


def test_a_model_that_leans_to_no_still_tells_members_from_others(drafted):
    class Doubting(Writing):
        def ask(self, brief, queries):
            said = super().ask(brief, queries)
            return [Reply(tuple(z / 3 - 3 for z in own.log_odds)) for own in said]

    doubted = drafted(Doubting(name="doubting"), effort="thorough")
    assert doubted.narratives == drafted(Writing(), effort="thorough").narratives


def test_a_topic_and_a_wording_that_its_posts_do_not_fit_are_dropped(drafted):
    replies = {"labs": "None", "sanctions": reply("cats"), "minority": "Happy to help!"}
    found = drafted(Writing(lambda claim: replies.get(claim, reply(claim))))
    by_claim = {claim_in(own.examples[0]): own for own in found.narratives}
    assert not {"labs", "sanctions"} & by_claim.keys()
    assert by_claim["minority"].description.startswith("Makes a claim about")


def test_a_model_that_confirms_nothing_leaves_key_phrases(drafted, study, caplog):
    assert drafted(Writing(judge=lambda *_: False)).narratives == study.narratives
    assert "confirmed no claim" in caplog.text


def test_a_failed_check_removes_no_member_and_is_asked_again(drafted):
    found = drafted(Writing(fail=lambda query: claim_in(query.text) == "labs" and "it broke"))
    assert found.errors["it broke"] >= 6 and named(found, "labs")[0].size > 10
    assert not drafted(model := Writing()).errors
    assert not model.chats and {claim_in(query.text) for query in model.queries} == {"labs"}


def test_an_interrupted_run_writes_nothing_and_keeps_its_answers(drafted):
    def stop(query):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drafted(Writing(fail=stop))
    assert not Path("draft.yaml").exists()
    assert drafted(model := Writing()).narratives and not model.chats


def test_a_remote_model_stops_at_the_cost_limit_and_goes_on(drafted):
    def write(request):
        if not request.questions:
            return completion(request, reply(claim_in(request.turns[-1][1])))

    def run(limit):
        remote = f"--model openai:m --base-url {server.url} --input-price 1 --output-price 1"
        command = f"discover {STUDY} -o draft.yaml --count 4 {remote} --max-cost {limit}"
        return CliRunner().invoke(app, command)

    with StandIn(lambda text, question: "embassy" not in text, write) as server:
        stopped, finished = run(0.003), run(1)
    assert (stopped.exit_code, finished.exit_code) == (3, 0)
    assert "cost limit" in stopped.stderr and "Labs matter" in finished.stdout


def test_a_real_model_gives_a_valid_draft(drafted, small_model):
    found = drafted(small_model, count=1)
    assert found.usage.output_tokens and not found.errors
    assert Codebook.load("draft.yaml").narratives[-1] == found.narratives[0]


def test_a_post_that_leaves_the_input_leaves_the_work_folder(drafted):
    drafted(Writing())
    rest = [post for post in POSTS if TRUTH[post["id"]] != "labs"]
    drafted(source=write_jsonl("study.jsonl", rest))
    kept = b"".join(path.read_bytes() for path in Path("study.discovery").iterdir())
    assert b"wheat" in kept and b"pathogens" not in kept and b"labs matter" not in kept


def test_a_users_files_are_never_replaced(drafted):
    drafted()
    Path("draft.yaml").write_bytes(edited := Path("draft.yaml").read_bytes() + b"# Mine\n")
    with pytest.raises(DiplolensError, match="exists"):
        drafted()
    own = Settings(effort="fast", codebook="draft.yaml")
    for options in ({"settings": own}, {"members": "draft.yaml"}):
        with pytest.raises(DiplolensError, match="would replace"):
            drafted(overwrite=True, **options)
    assert Path("draft.yaml").read_bytes() == edited


def test_from_a_run_the_draft_keeps_its_codebook_and_marks_what_that_covers():
    posts, settings = posts_of("green", "bullied"), Settings(codebook=NORLAND, effort="fast")
    run = label(write_jsonl("in.jsonl", posts), settings=settings).run
    for position, post in enumerate(posts):
        review(run, position, *{"green"} & {TRUTH[post["id"]]})
    before = run.read_bytes()
    found = discover(run, "draft.yaml", settings=FAST)
    assert run.read_bytes() == before
    covered = {claim_in(own.examples[0]): own.covered_by for own in found.narratives}
    assert covered == {"green": "green", "bullied": None}
    narratives = Codebook.load("draft.yaml").narratives
    assert narratives == (*Codebook.load(NORLAND).narratives, *found.narratives)


def test_documents_are_read_by_passage_and_bad_rows_are_listed():
    posts = [post["text"] for post in posts_of("labs", "grain")]
    rows = [{"id": n, "actor": "none", "text": "\n\n".join(posts[n::2])} for n in range(2)]
    source = write_jsonl("in.jsonl", [*rows, {"id": 2, "text": ""}])
    found = discover(source, "draft.yaml", members="members.jsonl", count=2, settings=FAST)
    first, _, bad = read_jsonl("members.jsonl")
    assert [(own.id, own.size) for own in found.narratives] == [("new1", 2), ("new2", 2)]
    assert first["narratives"] == ["new1", "new2"]
    assert {rows[0]["text"][own["start"] : own["end"]] for own in first["passages"]} <= {*posts}
    assert bad == {"id": "2", "narratives": [], "status": "skipped"}


@pytest.mark.parametrize("texts", [["Hi"], [post["text"] for post in POSTS[:4]]])
def test_too_few_posts_get_a_clear_error(texts):
    with pytest.raises(DiplolensError, match="No claim recurs"):
        discover(write_jsonl("in.jsonl", [{"text": t} for t in texts]), "d.yaml", settings=FAST)
    assert not Path("d.yaml").exists()


def test_a_column_called_passages_makes_no_document():
    rows = [post | {"passages": 2} for post in posts_of("labs", "grain")[:14]]
    assert discover(write_jsonl("in.jsonl", rows), "d.yaml", settings=FAST).narratives


def test_a_reply_is_read_through_its_markup():
    text = "Sure!\n**They want readers to believe that** x is bad.\n- A post counts if it says so."
    assert read_wording(text) == ("X is bad", "Says so.")
    assert read_wording("They want readers to believe that. A post counts if it is") is None


def test_a_reply_that_runs_on_is_read_as_far_as_it_is_whole_and_is_not_asked_for_again(drafted):
    class RunningOn(Writing):
        def write(self, chat):
            return Reply(text=f"{super().write(chat).text}\nA post", error=CUT_OFF)

    assert named(drafted(RunningOn()), "labs")
    assert not drafted(model := RunningOn()).errors and not model.chats
    assert read_wording(reply("labs")[:-3]) is None
