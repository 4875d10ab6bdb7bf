"""Documents: reading them, splitting them, and judging each passage alone."""

import csv
import json
import zipfile
from pathlib import Path

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import DiplolensError, Layout, Run, Settings
from diplolens.posts.passages import document_passages
from diplolens.posts.readers.rows import read_rows
from diplolens.posts.text import length, plain
from diplolens.report.page import _marked
from diplolens.signals.maths import sigmoid
from tests.conftest import POSTS, assert_well_formed, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK, Scripted

FAST = Settings(effort="fast", actor="China")
ATTACK, NOTICE = POSTS[0]["text"], POSTS[4]["text"]
FIRST, SECOND = "The talks ended on Monday at noon.", "They resume in June, in the same hall."
SPEECH = "\n\n".join([*[NOTICE] * 6, ATTACK, *[NOTICE] * 5])


def write_docx(path):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in (FIRST, SECOND))
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(path, "w") as archive:
        document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", document)


def write_pdf(path):
    drawn = f"BT /F 12 Tf 50 700 Td ({FIRST}) Tj 0 -30 Td ({SECOND}) Tj ET"
    path.write_text(
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<</Length {len(drawn)}>>stream\n{drawn}\nendstream endobj\n"
        "trailer<</Root 1 0 R>>\n%%EOF"
    )


PAGE = f"<nav>Home</nav><p>{FIRST}</p><script>x()</script><p>They <b>resume</b>\n{SECOND[12:]}</p>"
WRITERS = {
    "a.txt": lambda path: path.write_bytes(f"{FIRST}\r\n{SECOND}\r\n".encode("utf-16")),
    "a.md": lambda path: path.write_text(
        f"# {FIRST}\nThey *resume* [in](http://a.example) {SECOND[15:]}"
    ),
    "a.HTML": lambda path: path.write_text(PAGE),
    "a.docx": write_docx,
    "a.pdf": write_pdf,
}


def texts_of(text):
    return [text[start:end] for start, end in document_passages(text)]


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_document_gives_the_same_passages(name):
    WRITERS[name](Path(name))
    (row,) = read_rows([name], Layout())
    assert (row.id, row.post.kind, texts_of(row.post.text)) == (name, "document", [FIRST, SECOND])


def test_a_text_file_that_is_a_table_is_still_read_as_one():
    Path("a.txt").write_text(f"id\ttext\n1\t{FIRST}\n2\t{SECOND}\n")
    assert [row.post.text for row in read_rows(["a.txt"], Layout())] == [FIRST, SECOND]


def test_a_scan_or_a_damaged_file_is_named_and_costs_no_other_document():
    (folder := Path("speeches", "2024")).mkdir(parents=True)
    pdf = pypdfium2.PdfDocument.new()
    pdf.new_page(600, 800)
    pdf.save(folder / "scan.pdf")
    (folder / "bad.docx").write_text("not a zip file")
    (folder / "good.txt").write_text(FIRST)
    bad, good, scan = read_rows(["speeches"], Layout())
    assert (good.id, good.skipped) == ("2024/good.txt", None)
    assert ("damaged" in bad.skipped, "scan" in scan.skipped) == (True, True)
    with pytest.raises(DiplolensError, match="OCR"):
        diplolens.label(folder / "scan.pdf", settings=FAST)


PIECES = ["word ", "U.S. ", "end. ", "中文。", "\n", "\n\n", "https://t.co/x ", ", ", f"{FIRST} "]


@given(st.lists(st.sampled_from(PIECES), max_size=400).map("".join))
def test_passages_are_in_order_and_lose_no_word(text):
    edges = [edge for span in document_passages(text) for edge in span]
    assert edges == sorted(edges)
    assert "".join(map(plain, texts_of(text))).replace(" ", "") == plain(text).replace(" ", "")


def test_a_long_paragraph_is_split_into_sentences_and_a_wrapped_line_is_not():
    chinese = "大使馆今天照常开放办公，欢迎各位公民前来办理业务。"
    assert texts_of(chinese * 8) == [chinese] * 8
    assert length(chinese * 8) > len(chinese * 8)
    assert texts_of("The talks ended\non Monday.\nThey resume.") == [
        "The talks ended\non Monday.",
        "They resume.",
    ]


@pytest.mark.parametrize("as_cell", [False, True])
def test_one_hostile_passage_is_found_in_a_bland_document(as_cell):
    Path("speech.txt").write_text(SPEECH, "utf-8")
    source = write_jsonl("in.jsonl", [{"text": SPEECH}]) if as_cell else "speech.txt"
    diplolens.label(source, "out.jsonl", settings=FAST)
    (row,), alone = read_jsonl("out.jsonl"), diplolens.explain(ATTACK, settings=FAST).result
    assert_well_formed(row, CODEBOOK)
    (hostile,) = (passage for passage in row["passages"] if passage["techniques"])
    assert SPEECH[hostile["start"] : hostile["end"]] == ATTACK
    assert (hostile["techniques"], row["narratives"]) == (alone["techniques"], alone["narratives"])
    assert row["passage_shares"]["CH1"] == round(1 / 12, 4)
    with Run.open("out.run") as run:
        total = sum(signal.weight for signal in next(run.traces()).signals("CH1"))
    assert sigmoid(total) == pytest.approx(row["probabilities"]["CH1"], abs=0.003)


def test_passages_are_exported_as_rows_in_every_format():
    rows = [{"id": "d", "text": SPEECH, "start": "theirs"}, {"id": "p", "text": NOTICE}]
    run = diplolens.label(write_jsonl("in.jsonl", rows), "out.parquet", settings=FAST).run
    for name in ("p.jsonl", "p.csv", "p.xlsx", "p.parquet"):
        diplolens.export(run, name, passages=True)
    found = read_jsonl("p.jsonl")
    assert [row["id"] for row in found] == [*(f"d#{n}" for n in range(1, 13)), "p"]
    for row in found[:-1]:
        assert_well_formed(row, CODEBOOK)
        assert (SPEECH[row["start"] : row["end"]], row["input_start"]) == (row["text"], "theirs")
    diplolens.export(run, "d.csv")
    with Path("d.csv").open(encoding="utf-8-sig", newline="") as file:
        assert len(json.loads(next(csv.DictReader(file))["passages"])) == 12


def test_a_document_fails_if_one_of_its_passages_does():
    model = Scripted(fail=lambda query: query.text == ATTACK and "out of order")
    result = diplolens.explain(SPEECH, settings=Settings(effort="thorough", model=model)).result
    assert (result["status"], result["error"]) == ("failed", "out of order")


def test_a_real_model_reads_a_document(small_model):
    Path("book.yaml").write_text("narratives: [{name: Talks, description: Reports talks.}]")
    write_docx(Path("a.docx"))
    diplolens.label(
        "a.docx", "out.jsonl", settings=Settings(model=small_model, codebook="book.yaml")
    )
    (row,) = read_jsonl("out.jsonl")
    assert (len(row["passages"]), row["asked"] >= 2) == (2, True)


def test_the_report_marks_a_documents_labelled_passages():
    text = f"Trade &amp; aid.\n\n{SPEECH}"
    result, shown = diplolens.explain(text, settings=FAST).result, text.replace("&amp;", "&")
    assert ("CH1", ATTACK) in [(label, shown[start:end]) for label, start, end in _marked(result)]
