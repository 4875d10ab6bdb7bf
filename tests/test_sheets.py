"""Sheets going out to coders, and coming back as people and spreadsheets save them."""

import csv
import json
import random
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from typer.testing import CliRunner

import diplolens
from diplolens import Codebook, DiplolensError, Layout, Run, Settings, review_import, review_sheet
from diplolens.cli.commands import app
from diplolens.runs.store.catalogue import Catalogue
from diplolens.runs.store.sampling import coded_sample
from diplolens.screener.training.examples import read_examples
from tests.conftest import numbered, write_jsonl

CODEBOOK = Codebook.load()
LABELS = [label.id for label in CODEBOOK.labels]
TECHNIQUES = [label.id for label in CODEBOOK.techniques]
AWKWARD = [
    "=1+1",
    "@neighbour, your claims are false",
    '- "Quoted", twice;\r\nand on\na new line',
    "Наши врачи вылетели сегодня утром",
    "我们的医生今天出发了",
    "¿Quién confía en ellos? 🇺🇳 \x1b[0m _x0041_",
    "<r>Not rich text</r>",
    "Words without end. " * 2000,
    "'Tis a copy",
    "'Tis a copy",
]


@pytest.fixture
def run(hundred_posts):
    return Path(shutil.copy(hundred_posts, "study.run"))


@pytest.fixture(scope="module")
def awkward_posts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    posts = [
        {"id": str(1350000000000000001 + n), "country": ("China", "Russia")[n % 2], "text": text}
        for n, text in enumerate(AWKWARD)
    ]
    posts += [{"id": id_, "text": f"Office hours, {id_}"} for id_ in ("007", "-100/4", "1-2")]
    settings = Settings(effort="fast", cache=folder)
    source = write_jsonl(folder / "in.jsonl", posts)
    return diplolens.label(source, run=folder / "in.run", settings=settings).run


@pytest.fixture
def awkward(awkward_posts):
    return Path(shutil.copy(awkward_posts, "awkward.run"))


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(rows, encoding="utf-8", path="coded.csv", **options):
    with Path(path).open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **options)
        writer.writeheader()
        writer.writerows(rows)
    return path


def drawn(run, size=40, **options):
    return read(review_sheet(run, "sheet.csv", size=size, overwrite=True, **options).path)


def filled(rows, labels=LABELS):
    rng = random.Random(0)
    return [row | {label: str(rng.randrange(2)) for label in labels} for row in rows]


def codes_in(rows):
    return {
        row["id"].lstrip("'"): codes
        for row in rows
        if (codes := {x: row[x] == "1" for x in LABELS if row[x]})
    }


def stored(run):
    with Run.open(run) as opened:
        return {
            entry.id: {label: label in code.marks.yes for label in code.judged}
            for entry in Catalogue.whole(opened).entries
            for code in opened.reviews.codes.get(entry.post, ())
        }


def sample(run):
    with Run.open(run) as opened:
        return coded_sample(opened)


def test_a_sheet_is_seeded_and_shows_nothing_of_the_models(run):
    rows = drawn(run)
    assert list(rows[0]) == ["id", "text", "actor", *LABELS]
    assert not codes_in(rows)
    assert rows == drawn(run, 60)[:40] != drawn(run, seed=1)
    assert CODEBOOK.labels[0].description in Path("sheet.definitions.txt").read_text("utf-8")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.json"])
def test_a_sheet_replaces_only_an_identical_file(run, name):
    review_sheet(run, name, size=5)
    review_sheet(run, name, size=5)
    Path(name).write_text("a day's coding")
    with pytest.raises(DiplolensError, match="--overwrite"):
        review_sheet(run, name, size=5)


def test_no_post_is_a_formula_and_each_label_has_a_drop_down(awkward):
    assert not any(row["text"].startswith(("=", "@", "-")) for row in drawn(awkward))
    book = openpyxl.load_workbook(review_sheet(awkward, "a.xlsx").path)
    assert {cell.data_type for row in book["posts"]["A:B"] for cell in row} == {"s"}
    lists = book["posts"].data_validations.dataValidation
    assert [(each.promptTitle, each.formula1) for each in lists] == [(x, '"1,0"') for x in LABELS]
    assert {*LABELS} <= {cell.value for cell in book["definitions"]["A"]}


@pytest.mark.parametrize(
    "rounded",
    [str, lambda id_: f"{int(id_):.5E}".replace(".", ","), lambda id_: f"{id_[:15]}0000"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_sheet_survives_what_excel_and_its_user_do(awkward, rounded, encoding):
    rows = filled(drawn(awkward))
    dates = {"007": "7", "1-2": "02-Jan"}
    saved = [
        {name: row[name] for name in reversed(row)}
        | {"id": rounded(row["id"]) if len(row["id"]) == 19 else dates.get(row["id"], row["id"])}
        | {"doubt": ("FALSO", " Sí")[int(row["doubt"])], "notes": "hard"}
        | {"CH1": ("0,0", "1e+00")[int(row["CH1"])]}
        for row in sorted(rows, key=lambda row: row["text"])
    ]
    review_import(awkward, save(saved, encoding, delimiter=";"), coder="Ana")
    assert stored(awkward) == codes_in(rows)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_sheet_survives_libreoffice(awkward, tmp_path):
    rows = filled(drawn(awkward))
    book = openpyxl.load_workbook(review_sheet(awkward, "book.xlsx").path)
    for row, cells in zip(rows, book["posts"].iter_rows(2, min_col=4), strict=True):
        for label, cell in zip(LABELS, cells, strict=True):
            cell.value = int(row[label])
    book.save("book.xlsx")
    save(rows, "utf-8-sig")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    for kind in ("xlsx", "csv"):
        command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "saved"]
        subprocess.run([*command, "book.xlsx", "coded.csv"], check=True, capture_output=True)
    saved = list(Path("saved").iterdir())
    assert len(saved) == 4
    for path in saved:
        review_import(copy := shutil.copy(awkward, f"{path.name}.run"), path, coder="Ana")
        assert stored(copy) == codes_in(rows), path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: {"doubt": "maybe"}, r"line 4 \(id \d+\), column doubt: cannot read 'maybe'"),
        (lambda rows: {"doubt": "2"}, "cannot read '2'"),
        (lambda rows: {"doubt": "x"}, "cannot read 'x'"),
        (lambda rows: {"id": "nobody", "text": "Never posted"}, "no post has the id 'nobody'"),
        (lambda rows: {"text": "Never posted"}, "has another text"),
        (lambda rows: {"id": "nobody"}, "its text is that of"),
        (lambda rows: {"id": "1.35E+18", "text": ""}, "rounded"),
        (lambda rows: {"id": rows[0]["id"], "text": rows[0]["text"]}, "line 2 has the same post"),
    ],
)
def test_a_row_that_cannot_be_read_is_named_and_nothing_is_stored(run, change, message):
    rows = filled(drawn(run))
    rows[2] |= change(rows)
    with pytest.raises(DiplolensError, match=message):
        review_import(run, save(rows), coder="Ana")
    assert not stored(run)


@pytest.mark.parametrize(("column", "message"), [("dout", "If it is doubt"), ("Doubt", "two col")])
def test_a_misspelt_or_doubled_column_is_refused(run, column, message):
    rows = [row | {column: "1"} for row in filled(drawn(run))]
    rows = [{c: row[c] for c in row if c != "doubt" or column == "Doubt"} for row in rows]
    with pytest.raises(DiplolensError, match=message):
        review_import(run, rows, coder="Ana")


def test_what_a_coder_left_out_is_not_coded_and_can_be_added(run):
    rows = drawn(run)
    first = filled(rows[:30], TECHNIQUES) + rows[30:]
    first[3]["doubt"], first[4]["doubt"] = "", "?"
    done = review_import(run, first, coder="Ana")
    assert (done.posts, done.uncoded_rows, done.empty_as_uncoded, done.in_sample) == (30, 10, 2, 30)
    assert stored(run) == codes_in([*first[:4], first[4] | {"doubt": ""}, *first[5:]])
    done = review_import(
        run, [rows[0] | {"CH1": 0, "doubt": 1 - int(first[0]["doubt"])}], coder="ana"
    )
    assert (done.coder, done.changed, len(stored(run)[rows[0]["id"]])) == ("Ana", 1, 8)
    assert diplolens.review_remove(run, coder="Ana") == 30
    assert not stored(run)


@pytest.mark.parametrize(
    ("marked", "blanks", "posts"),
    [
        (range(0, 36, 4), "auto", 40),
        (range(0, 15, 2), "auto", 15),
        (range(0, 15, 2), "no", 40),
        (range(0, 36, 4), "uncoded", 9),
    ],
)
def test_a_coder_who_marks_only_what_is_there_means_no_as_far_as_they_came(
    run, marked, blanks, posts
):
    rows = [row | {"doubt": "x" * (n in marked)} for n, row in enumerate(drawn(run))]
    assert review_import(run, rows, coder="Ana", blanks=blanks).posts == posts
    assert sum(codes["doubt"] for codes in stored(run).values()) == len(marked)


def test_a_sheet_that_was_sorted_and_half_coded_is_stored_but_corrects_nothing(run):
    rows = sorted(drawn(run, seed=3), key=lambda row: row["text"])
    done = review_import(run, filled(rows[:15]) + rows[15:], coder="Ana")
    assert done.posts == 15
    assert done.in_sample < 5


def test_a_sheet_comes_back_after_the_input_has_grown_and_then_needs_the_new_posts(caplog):
    posts = [{"text": post["text"]} for post in numbered(40)]
    settings = Settings(effort="fast")
    diplolens.label(write_jsonl("in.jsonl", posts[:20]), run="a.run", settings=settings)
    rows = filled(drawn("a.run", seed=2))
    diplolens.label(write_jsonl("in.jsonl", posts[::-1]), run="a.run", settings=settings)
    assert review_import("a.run", rows, coder="Ana").in_sample == 0
    assert "20 of the run's 40 posts were labelled after" in caplog.text
    assert stored("a.run") == {str(41 - int(id_)): own for id_, own in codes_in(rows).items()}
    review_import("a.run", filled(drawn("a.run", seed=2)), coder="Ana")
    assert [row.probability for row in sample("a.run")] == [1] * 40


def test_oversampling_draws_more_of_a_label_and_weighs_it_down(run):
    with Run.open(run) as opened:
        given = ["RU1" in row["narratives"] for row in opened.results()]
    review_import(run, filled(drawn(run, 30, oversample=["RU1"])), coder="Ana")
    rows = sample(run)
    hits = [row for row in rows if given[row.position - 1]]
    assert 0 < sum(given) / 100 < len(hits) / len(rows) / 1.5
    assert min(row.probability for row in hits) > 2 * min(row.probability for row in rows)
    with pytest.raises(DiplolensError, match="No post was judged for 'doubts'"):
        drawn(run, oversample=["doubts"])


def test_label_studios_export_is_read_for_one_annotator_at_a_time(run):
    sheet = review_sheet(run, "tasks.json", size=4)
    config, tasks = ElementTree.parse(sheet.beside), json.loads(sheet.path.read_bytes())
    assert all(text.get("value")[1:] in tasks[0]["data"] for text in config.iter("Text"))
    assert {*TECHNIQUES} <= {choice.get("alias") for choice in config.iter("Choice")}
    ticked = [{"from_name": "labels_1", "type": "choices", "value": {"choices": ["doubt"]}}]
    tasks[0]["annotations"] = [{"completed_by": n, "result": ticked} for n in (1, 2)]
    tasks[1]["annotations"] = [{"completed_by": 1, "result": []}]
    tasks[2]["annotations"] = [{"completed_by": 1, "result": [], "was_cancelled": True}]
    Path("export.json").write_text(json.dumps(tasks))
    with pytest.raises(DiplolensError, match="annotators 1, 2"):
        review_import(run, "export.json", coder="Ana")
    review_import(run, "export.json", coder="Ana", annotator="1")
    doubt = {id_: codes["doubt"] for id_, codes in stored(run).items()}
    assert doubt == {tasks[0]["data"]["id"]: True, tasks[1]["data"]["id"]: False}


def test_a_column_for_each_label_reads_as_lists_do(run):
    rows = filled(drawn(run))
    lists = [
        {name: row[name] for name in ("id", "text", "actor")}
        | {"techniques": [x for x in TECHNIQUES if row[x] == "1"]}
        | {"narratives": [x for x in LABELS if row[x] == "1" and x not in TECHNIQUES]}
        for row in rows
    ]
    assert diplolens.evaluate(run, save(rows)).overall == diplolens.evaluate(run, lists).overall
    first, second = (read_examples([source], CODEBOOK, Layout()) for source in (save(rows), lists))
    assert first == second


def test_a_label_that_was_not_coded_is_neither_scored_nor_learned(run):
    every = filled(drawn(run))
    rows = [row | {x: "" for x in LABELS if x not in ("doubt", "RU1")} for row in every]
    whole, part = (diplolens.evaluate(run, own) for own in (every, rows))
    assert part.labels == {label: whole.labels[label] for label in ("doubt", "RU1")}
    assert list(part.overall) == ["narratives"]
    review_import(run, rows, coder="Ana")
    assert diplolens.evaluate(run).labels["doubt"] == part.labels["doubt"]
    other = [row | {x: "" for x in LABELS if x != "RU2"} for row in every]
    examples = read_examples([rows, other], CODEBOOK, Layout())
    assert {label for example in examples for label in example.targets(CODEBOOK)} == {"RU1", "RU2"}


def test_the_commands_go_from_a_sheet_to_agreement(run):
    def command(line):
        result = CliRunner().invoke(app, ["review", *line.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    command("sheet study.run -o sheet.csv --size 20 --seed 4 --oversample rare")
    rows = filled(read("sheet.csv"), ["doubt"])
    command(f"import study.run {save(rows)} --coder Ana")
    rows[0]["doubt"] = 1 - int(rows[0]["doubt"])
    assert (
        "Labels that were not coded" in command(f"import study.run {save(rows)} --coder Ben").stderr
    )
    assert f"{rows[0]['id']}  doubt" in command("agreement study.run").stdout
    (doubt,) = json.loads(command("agreement study.run --json").stdout)["labels"].values()
    assert (doubt["posts"], round(doubt["alpha"], 1), round(doubt["kappa"], 1)) == (20, 0.9, 0.9)
