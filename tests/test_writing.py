import csv
import itertools
import json
import zipfile
from pathlib import Path

import pandas
import polars
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diplolens
from diplolens import DiplolensError, Layout, Settings
from diplolens.posts.formulas import guarded, unguarded
from diplolens.posts.readers.labelled import LabelReader
from diplolens.posts.readers.rows import read_rows
from diplolens.posts.writers import formats as writers
from tests.conftest import EXAMPLES, POSTS, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK

FAST = Settings(effort="fast")
FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet")
_names = itertools.count()
awkward = st.sampled_from(
    [
        "=1+1",
        "@all",
        "'-x",
        "NA",
        "007",
        "1e5",
        "a\r\nb",
        "_x000D_",
        "\x1b[31m",
        " padded ",
        "<r>&</r>",
        "1306397451285393416",
    ]
)
cells = awkward | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff"), min_size=1
).filter(str.strip)


@settings(max_examples=15)
@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=4))
def test_posts_and_labels_survive_every_format(posts):
    posts = [*posts, ("known", POSTS[0]["text"], "x")]
    name = f"case{next(_names)}"
    source = write_jsonl(
        f"{name}-in.jsonl",
        [{"id": i, "text": t, "note": n, "country": "China"} for i, t, n in posts],
    )
    run = diplolens.label(source, f"{name}.jsonl", settings=FAST).run
    labels = list(LabelReader(CODEBOOK).read(f"{name}.jsonl"))
    for ending in FORMATS:
        diplolens.export(run, path := f"{name}.{ending}")
        assert [
            (row.id, row.post.text, row.others["note"]) for row in read_rows([path], Layout())
        ] == posts
        assert list(LabelReader(CODEBOOK).read(path)) == labels


@given(st.text("'=+-@\t\r 1a", max_size=6))
def test_guarding_a_formula_can_be_undone(cell):
    assert unguarded(guarded(cell)) == cell


def test_a_formula_stays_text_in_a_spreadsheet():
    write_jsonl(
        "in.jsonl", [{"id": "+x", "text": '=HYPERLINK("http://a.example")', "=head": "@SUM(1)"}]
    )
    diplolens.label("in.jsonl", "out.csv", settings=FAST)
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "@"))
        ]
    diplolens.export("out.run", "out.xlsx")
    sheet = zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"=HYPERLINK" in sheet
    assert b"<f>" not in sheet


def test_the_users_columns_are_kept_and_renamed_where_they_clash():
    post = {"text": "Hello.", "status": "draft", "input_status": "old", "likes": 3, "tags": ["a"]}
    diplolens.label(
        write_jsonl("in.jsonl", [post, {"text": "Hi.", "late": 1.5}]), "out.jsonl", settings=FAST
    )
    expected = {
        "status": "ok",
        "input_input_status": "draft",
        "input_status": "old",
        "likes": 3,
        "tags": ["a"],
    }
    assert read_jsonl("out.jsonl")[0].items() >= expected.items()
    diplolens.export("out.run", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").select(["likes", "late"]).to_pydict() == {
        "likes": [3, None],
        "late": [None, 1.5],
    }


def test_the_official_files():
    posts = [
        {
            "test_case": "DIPROMATS2024-TASK1",
            "id": n,
            "tweet_id": 1306397451285393416,
            "country": "China",
            "language": "en",
            "text": text,
        }
        for n, text in enumerate([POSTS[0]["text"], POSTS[4]["text"], ""])
    ]
    Path("in.json").write_text(json.dumps(posts))
    diplolens.label("in.json", "out.jsonl", settings=FAST)
    files = {}
    for name in ("task1", "task2", "pyevall-1a", "pyevall-1b", "pyevall-1c"):
        diplolens.export("out.run", f"{name}.json", format=name)
        files[name] = json.loads(Path(f"{name}.json").read_bytes())
        scores = diplolens.evaluate("out.jsonl", f"{name}.json").overall
        assert {
            task.scores.get("f1", task.scores.get("f1_avg")).value for task in scores.values()
        } == {1}
    common = {"tweet_id": 1306397451285393416, "language": "en"}
    assert files["task1"][1:] == [
        {
            "test_case": "DIPROMATS2024-TASK1",
            "id": 1,
            **common,
            "label_task1": False,
            "label_task2": [],
            "label_task3": [],
        }
    ]
    assert (
        "2 discrediting the opponent - undiplomatic assertiveness/whataboutism"
        in files["task1"][0]["label_task3"]
    )
    assert files["task2"][0] == {"id": 0, "country": "China", **common, "narratives": ["CH1"]}
    assert files["pyevall-1a"][0] == {
        "test_case": "DIPROMATS2024-TASK1",
        "id": "0",
        "value": "true",
    }
    assert files["pyevall-1b"][1]["value"] == files["pyevall-1c"][1]["value"] == ["false"]


def test_the_input_is_never_written_over():
    source = write_jsonl("in.jsonl", POSTS[:2])
    Path("alias.jsonl").symlink_to(source)
    before = source.read_bytes()
    for output in ("in.jsonl", "alias.jsonl"):
        with pytest.raises(DiplolensError, match="would replace"):
            diplolens.label(source, output, settings=FAST, overwrite=True)
    diplolens.label(source, "out.jsonl", settings=FAST)
    with pytest.raises(DiplolensError, match="this run's input"):
        diplolens.export("out.run", source, overwrite=True)
    assert source.read_bytes() == before


def test_a_file_that_the_run_did_not_write_or_that_was_edited_is_kept():
    diplolens.label(EXAMPLES, "out.csv", settings=FAST)
    diplolens.label(EXAMPLES, "out.csv", settings=FAST)
    Path("out.csv").write_text("My corrections")
    with pytest.raises(DiplolensError, match="--overwrite"):
        diplolens.label(EXAMPLES, "out.csv", settings=FAST)
    assert Path("out.csv").read_text() == "My corrections"
    assert diplolens.label(EXAMPLES, "out.csv", settings=FAST, overwrite=True).complete


def test_a_write_that_fails_halfway_leaves_the_old_file(monkeypatch):
    diplolens.label(EXAMPLES, "out.jsonl", settings=FAST)
    before = {path: path.read_bytes() for path in Path().glob("*jsonl*")}

    def fill_the_disk(run, file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(writers.WRITERS, "jsonl", fill_the_disk)
    with pytest.raises(DiplolensError, match="Free some disk space"):
        diplolens.export("out.run", "out.jsonl")
    assert {path: path.read_bytes() for path in Path().glob("*jsonl*")} == before


def test_a_text_too_long_for_a_cell_is_refused_and_not_cut():
    write_jsonl("in.jsonl", [{"text": "Fine.", "note": "x" * 40_000}])
    with pytest.raises(DiplolensError, match="does not fit a sheet"):
        diplolens.label("in.jsonl", "out.xlsx", settings=FAST)
    assert not Path("out.xlsx").exists()


@pytest.mark.parametrize(
    "make", [lambda d: pandas.DataFrame(d, index=[9, 4, 4]), polars.DataFrame, pyarrow.table]
)
def test_a_frame_comes_back_as_the_same_kind_of_frame(make):
    frame = make(
        {
            "text": [POSTS[0]["text"], None, "NA"],
            "country": ["China", "USA", None],
            "status": [1, 2, 3],
        }
    )
    labelled = diplolens.label_frame(frame, settings=FAST)
    assert type(labelled) is type(frame)
    assert list(getattr(labelled, "index", [9, 4, 4])) == [9, 4, 4]
    rows = pyarrow.table(labelled).to_pylist()
    assert [(row["status"], row["input_status"]) for row in rows] == [
        ("ok", 1),
        ("skipped", 2),
        ("ok", 3),
    ]
    assert rows[0]["narratives"] == ["CH1"]


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_a_quotes_offsets_are_true_of_the_text_that_pandas_reads(name, separator):
    posts = [POSTS[0] | {"text": start + POSTS[0]["text"]} for start in ("@desk ", "- ", "")]
    diplolens.label(write_jsonl("in.jsonl", posts), name, settings=FAST)
    for row in pandas.read_csv(name, sep=separator).itertuples():
        assert (quotes := json.loads(row.evidence))
        assert all(row.text[quote["start"] : quote["end"]] == quote["quote"] for quote in quotes)
