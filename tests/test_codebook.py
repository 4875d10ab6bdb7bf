import re
from pathlib import Path

import pytest

from diplolens import Codebook, DiplolensError
from diplolens.codebook.schema import BUILT_IN
from tests.conftest import ROOT
from tests.scripted import CODEBOOK


def test_the_built_in_codebook_has_the_shared_tasks_labels():
    assert [len(x) for x in (CODEBOOK.actors, CODEBOOK.groups, CODEBOOK.techniques)] == [4, 3, 7]
    assert [len(CODEBOOK.narratives_of(actor.id)) for actor in CODEBOOK.actors] == [6] * 4
    assert all(label.questions for label in CODEBOOK.labels)
    assert {label for probe in CODEBOOK.probes for label in probe.labels} == {
        label.id for label in CODEBOOK.labels
    }


def test_no_label_is_named_in_code():
    ids = "|".join(x.id for x in (*CODEBOOK.labels, *CODEBOOK.groups, *CODEBOOK.actors))
    names = re.compile(rf"""["']({ids})["']""")
    assert not [
        path for path in (ROOT / "diplolens").rglob("*.py") if names.search(path.read_text("utf-8"))
    ]


@pytest.mark.parametrize(
    ("name", "actor"),
    [
        ("Rusia", "RU"),
        ("EE. UU.", "US"),
        ("united states", "US"),
        ("U.S.", "US"),
        ("UNION EUROPEA", "EU"),
        ("CHN", "CH"),
        ("RUS", "RU"),
        ("CHE", None),
        ("India", None),
    ],
)
def test_actors_are_known_by_their_usual_names(name, actor):
    assert CODEBOOK.actor_named(name) == actor


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format: 1", "format: 2", "format"),
        ("id: CH2", "id: CH1", "CH1 is already taken"),
        ("    actor: CH\n", "    actor: XX\n", "unknown actor XX"),
        ("group: loaded_language", "group: nowhere", "unknown group nowhere"),
        ("    questions: [Insults", "    question: [Insults", "question"),
        ("actors:", "actors: [", "line"),
    ],
)
def test_a_faulty_codebook_is_refused_with_the_cause(old, new, cause):
    Path("mine.yaml").write_text(BUILT_IN.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(DiplolensError, match=cause):
        Codebook.load(Path("mine.yaml"))


BOMB = "a0: &a0 [x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BOMB + "? *a9\n: 1", "aliases repeat"),
        (BOMB + "narratives: [{name: *a9}]", "aliases repeat"),
        ("name: &a [*a]", "aliases repeat"),
        ("[" * 200_000, "nested more than|nesting depth"),
    ],
    ids=["key", "value", "endless", "deep"],
)
def test_yaml_that_expands_without_bound_is_refused(content, cause):
    Path("mine.yaml").write_text(content)
    with pytest.raises(DiplolensError, match=cause):
        Codebook.load("mine.yaml")


def test_yaml_aliases_of_an_ordinary_size_work():
    Path("mine.yaml").write_text("narratives: [&a {name: A, description: D}, {<<: *a, name: B}]")
    assert [label.description for label in Codebook.load("mine.yaml").labels] == ["D", "D"]


def test_a_codebook_that_extends_the_built_in_one_keeps_its_labels_and_adds_its_own():
    own = "  - {name: Grain, actor: RU, description: Says that sanctions cause hunger.}\n"
    Path("mine.yaml").write_text(f"extends: built-in\nnarratives:\n{own}")
    book, built_in = Codebook.load("mine.yaml"), Codebook.load()
    assert book.labels[:-1] == built_in.labels
    assert (book.actors, book.narratives_of("RU")[-1].id) == (built_in.actors, "grain")
    assert Codebook.model_validate_json(book.model_dump_json()) == book
    Path("mine.yaml").write_text(
        f"extends: built-in\nnarratives:\n{own}  - {{id: RU1, name: A, description: B.}}\n"
    )
    with pytest.raises(DiplolensError, match="line 4: the id RU1 is already taken"):
        Codebook.load("mine.yaml")
