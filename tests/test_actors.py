"""Whom an account speaks for. Every post and account here is invented."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diplolens
from diplolens import Codebook, DiplolensError, Layout, Run, Settings
from diplolens.cli.runs import show_summary
from diplolens.posts.post import Post
from diplolens.report.dataset import Dataset
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.authors.model import SHIPPED, AuthorModel, official_accounts
from diplolens.screener.fitted import Fitted
from diplolens.screener.training import authors as training
from diplolens.screener.training.examples import read_examples
from tests.conftest import read_jsonl, write_jsonl
from tests.scripted import CODEBOOK
from tests.test_one_call import Lister

MODEL = Fitted().authors(CODEBOOK)
ATTRIBUTOR = Attributor(CODEBOOK, lambda: MODEL)
UKRAINIAN = [
    "Russia shelled three Ukrainian towns overnight. Ukraine will never forgive these crimes.",
    "Russian troops must leave Ukraine. The West has to close every loophole in its sanctions.",
    "Grateful to the United States for its new aid package. Ukraine will prevail.",
    "Ukraine belongs in the European Union, and Russia has no veto over our future.",
    "Moscow lies about its war every day. Russia is a terrorist state.",
]
CHINESE = [
    "China firmly opposes any interference in its internal affairs.",
    "China will keep sharing its development opportunities with the world.",
    "The US should stop smearing other countries and look at its own record.",
    "Our office is closed on Monday.",
    "China stands ready to work with all parties for a shared future.",
]


def rows_of(account, texts, **more):
    return [{"account": account, "text": text, **more} for text in texts]


def label(rows, **options):
    posts, chosen = write_jsonl("posts.jsonl", rows), Settings(effort="fast", **options)
    return diplolens.label(posts, "out.jsonl", settings=chosen), read_jsonl("out.jsonl")


def actors(rows):
    return {(row["account"], row["actor"]) for row in rows}


def guess(account, texts, attributor=ATTRIBUTOR):
    return attributor.of_account(Post(text, account=account) for text in texts)


def test_one_account_has_one_actor_and_a_country_that_it_talks_about_is_not_it():
    _, rows = label(rows_of("o_invented", UKRAINIAN) + rows_of("desk_invented", CHINESE))
    assert actors(rows) == {("o_invented", None), ("desk_invented", "CH")}
    assert not any(row["narratives"] for row in rows[:5])


@pytest.mark.parametrize(
    ("account", "actor"),
    [
        ("IndiaInUSA_Invented", None),
        ("ukinrussia_invented", None),
        ("PLinEU_Invented", None),
        ("RusEmbUSA_Invented", "RU"),
        ("usembassychina_invented", "US"),
        ("https://x.com/EUinRussia_Invented", "EU"),
    ],
)
def test_an_embassy_speaks_for_its_own_country_and_not_for_its_host(account, actor):
    assert guess(account, ["The consular section is closed on Monday."]).actor == actor


@pytest.mark.parametrize("account", ["EugeniaMarkus", "walterruto", "justin_cyprus", "BelarusDesk"])
def test_letters_inside_a_name_spell_no_actor(account):
    assert not MODEL.actor_of(MODEL.reader.countries.owner(account))


@pytest.mark.parametrize("text", [CHINESE[3], UKRAINIAN[0], "Flights to Russia are suspended."])
def test_a_lone_post_without_good_evidence_has_no_actor(text):
    assert guess(None, [text]).actor is None


def test_official_handles_are_known_whatever_they_post():
    assert guess("@SecRubio", CHINESE).actor == "US"
    assert guess("https://t.me/V_Zelenskiy_official", CHINESE).actor is None
    assert {*official_accounts().values()} <= {*MODEL.reader.countries.names.values()}


@settings(max_examples=10)
@given(st.permutations([f"{text} {n}" for n in range(21) for text in UKRAINIAN + CHINESE]))
def test_a_guess_does_not_depend_on_the_order_of_rows(texts):
    assert guess("invented", texts) == guess("invented", sorted(texts))


@given(st.text(max_size=40), st.text(min_size=1, max_size=80))
def test_any_handle_and_text_give_probabilities(account, text):
    assert 0 <= sum(MODEL.guess(account, [Post(text)]).probabilities.values()) <= 1 + 1e-6


def test_two_actors_of_one_country_are_told_apart():
    actors = [{"name": "Kremlin"}, {"name": "Pentagon"}, {"name": "White House"}]
    codebook = Codebook(actors=actors, techniques=[{"name": "Insult", "description": "Insults."}])
    own = Attributor(codebook, lambda: AuthorModel.load(SHIPPED, codebook))
    found = [guess(name, CHINESE, own).actor for name in ("PentagonDesk", "WhiteHouseDesk", "desk")]
    assert found == ["pentagon", "white_house", None]


def test_other_systems_and_experiments_get_the_accounts_actor():
    posts = rows_of("desk_invented", CHINESE)
    _, rows = label(posts, system="one-call", model=Lister(lambda chat: "None"))
    assert actors(rows) == {("desk_invented", "CH")}
    label(posts)
    with Run.open("out.run") as run, diplolens.Lab.open("out.run") as lab:
        says_nothing = list(run.traces())[3]
        assert lab.run(says_nothing, diplolens.Changes()).result["actor"] == "CH"


def test_rows_that_state_an_actor_speak_for_the_rest_of_their_account():
    stated = rows_of("Invented", CHINESE[:1], country="Rusia")
    _, rows = label(stated + rows_of("@invented", CHINESE[1:]))
    assert [row["actor"] for row in rows] == ["RU"] * 5


def test_more_posts_change_the_actor_of_those_already_labelled():
    others = rows_of("o_invented", UKRAINIAN)
    assert label(rows_of("desk_invented", CHINESE[3:4]) + others)[1][0]["actor"] is None
    summary, rows = label(rows_of("desk_invented", CHINESE) + others)
    assert actors(rows[:5]) == {("desk_invented", "CH")}
    assert summary.worked_out == 5


def test_the_guesses_are_listed_and_an_edited_list_is_used_and_never_replaced(capsys):
    posts = rows_of("o_invented", UKRAINIAN) + rows_of("=desk", CHINESE)
    summary, _ = label(posts)
    show_summary(summary, None)
    said, path = capsys.readouterr().err, summary.accounts_list
    assert all(part in said for part in ("o_invented", "=desk", "China", path.name))
    with path.open(encoding="utf-8-sig") as file:
        listed = {row["account"]: row["actor"] for row in csv.DictReader(file)}
    assert listed == {"o_invented": "none", "'=desk": "China"}

    path.write_bytes(edited := path.read_bytes().replace(b",none,", b",Ukraine,"))
    summary, rows = label(posts + rows_of("third", CHINESE[3:4]), accounts=path)
    assert [(r["actor"], r["actor_name"], r["actor_source"]) for r in rows[::5]] == [
        (None, "Ukraine", "accounts"),
        ("CH", "China", "accounts"),
        (None, None, "inferred"),
    ]
    assert path.read_bytes() == edited
    assert all(name in summary.accounts_list.read_text("utf-8") for name in ("third", "Ukraine"))


def test_the_list_of_guesses_is_not_taken_for_posts_when_a_pattern_matches_it():
    Path("posts.csv").write_text(f"account,text\ninvented,{CHINESE[0]}\n")
    for _ in range(2):
        files = sorted(Path().glob("*.csv"))
        assert diplolens.label(files, "out.jsonl", settings=Settings(effort="fast")).rows == 1
    assert len(files) == 2


def test_an_actor_outside_the_codebook_keeps_its_name_in_the_summary_and_the_report():
    Path("list.csv").write_text("account,actor\no_invented,Ukraine\nnobody,none\n")
    posts = rows_of("o_invented", UKRAINIAN) + rows_of("nobody", CHINESE[:1])
    summary, _ = label(posts, accounts="list.csv")
    assert summary.unknown_countries == {"Ukraine": 5}
    assert summary.accounts_list is None
    with Run.open("out.run") as run:
        actors = Dataset(run).packed([], [])["groupings"][0]
    assert actors["values"] == ["Ukraine", "No actor"]


def test_a_lists_country_column_is_taken_only_when_it_is_named():
    Path("list.csv").write_text("country,username\nUnited States,RuEmbInventedUS\n")
    posts = rows_of("RuEmbInventedUS", CHINESE[3:4])
    with pytest.raises(DiplolensError, match="--accounts-actor-column"):
        label(posts, accounts="list.csv")
    assert label(posts, accounts="list.csv", accounts_actor_column="country")[1][0]["actor"] == "US"


def test_the_actor_option_is_for_every_row_that_has_none():
    Path("list.csv").write_text("account,actor\nlisted,EU\n")
    posts = [{"text": CHINESE[0], "country": "USA"}, {"text": CHINESE[0]}]
    posts += rows_of("MFA_China", CHINESE[:1]) + rows_of("listed", CHINESE[:1])
    for name, actor in (("Rusia", "RU"), ("Ukraine", None)):
        _, rows = label(posts, accounts="list.csv", actor=name)
        assert [(row["actor"], row["actor_source"]) for row in rows] == [
            *[("US", "column"), (actor, "option"), (actor, "option"), ("EU", "accounts")]
        ]
    assert rows[1]["actor_name"] == "Ukraine"


def test_a_file_that_states_its_actors_loads_no_author_model(monkeypatch):
    monkeypatch.delattr(AuthorModel, "load")
    summary, _ = label(rows_of("invented", CHINESE, country="China"))
    assert (summary.ok, summary.guessed) == (5, [])


def test_a_fitted_folder_with_only_the_older_author_models_still_guesses():
    Path("authors").mkdir()
    for name in ("texts.npz", "handles.npz"):
        shutil.copy(SHIPPED / name, "authors")
    older = AuthorModel.load(Path("authors"), CODEBOOK, [actor.name for actor in CODEBOOK.actors])
    assert guess("desk_invented", CHINESE, Attributor(CODEBOOK, lambda: older)).actor == "CH"


def test_training_rows_with_no_narrative_and_no_country_get_their_accounts_actor():
    rows = rows_of("desk_invented", CHINESE, narratives=[])
    rows += rows_of("listed", UKRAINIAN[:1], narratives=[])
    rows += rows_of("told", UKRAINIAN[1:2], narratives=["US1"])
    rows += rows_of("told", UKRAINIAN[2:3], narratives=[])
    attributor = Attributor(CODEBOOK, lambda: MODEL, {"listed": "Russia"})
    examples = read_examples([write_jsonl("train.jsonl", rows)], CODEBOOK, Layout(), attributor)
    assert [example.actor for example in examples] == ["CH"] * 5 + ["RU", "US", "US"]
    assert examples[0].targets(CODEBOOK)["CH1"] == 0
    assert examples[0].post.country is None, "a guess must not teach the author model"


def test_a_small_fit_keeps_the_shipped_author_model_and_remembers_its_accounts():
    posts = [Post(f"{CHINESE[3]} {n}", "Russia", "desk_invented") for n in range(20)]
    training.fit_authors(posts, CODEBOOK, 0).save(Path("authors"))
    fitted = Attributor(CODEBOOK, lambda: AuthorModel.load(Path("authors"), CODEBOOK))
    assert guess("Desk_Invented", CHINESE, fitted).actor == "RU"
    assert guess("other_invented", CHINESE, fitted).actor == "CH"
    assert "desk_invented" not in json.dumps(json.loads(Path("authors/weights.json").read_bytes()))


@pytest.mark.parametrize("anew", [False, True])
def test_new_actors_are_learned_from_their_posts(monkeypatch, anew):
    if anew:
        monkeypatch.setattr(training, "_FEWEST_ACCOUNTS", 10)
        monkeypatch.setattr(training, "_FEWEST_OTHER_COUNTRIES", 4)
    codebook = Codebook(
        actors=[{"name": "Valdoria"}, {"name": "Norland"}],
        techniques=[{"name": "Insult", "description": "Insults someone."}],
    )
    topics = {"Valdoria": "olive harvest", "Norland": "herring fleet"}
    topics |= dict.fromkeys(("Peru", "Kenya", "Japan", "Chile"), "school visit")

    def texts(country):
        return [
            f"{country} is proud of its {topics[country]}, says note {n} to Fiji." for n in range(6)
        ]

    posts = [
        Post(text, country, f"desk{n}x{len(country)}{ord(country[0])}")
        for country in topics
        for n in range(4)
        for text in texts(country)
    ]
    model = training.fit_authors(posts, codebook, 0)
    fitted = Attributor(codebook, lambda: model)
    found = [guess("newcomer", texts(country), fitted).actor for country in list(topics)[:3]]
    assert found == ["valdoria", "norland", None]
