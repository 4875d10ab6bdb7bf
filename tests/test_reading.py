"""Files as people save them."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from diplolens import DiplolensError, Layout
from diplolens.posts.readers import json_files, lines
from diplolens.posts.readers.rows import LEFT_OUT, read_rows

TABLE = [
    ["id", "País", "Texto"],
    ["1306397451285393416", "EE. UU.", "¡Mañana habrá reunión; “sin falta”, dijo él!"],
    ["007", "Rusia", 'Dos líneas,\ny "comillas"'],
    ["007", "China", "NA"],
]
EXPECTED = [tuple(row) for row in TABLE[1:]]


def read(*paths, **layout):
    return list(read_rows(paths, Layout(**layout)))


def essentials(rows):
    assert not [row.skipped for row in rows if row.skipped]
    return [(row.id, row.post.country, row.post.text) for row in rows]


def delimited(rows=TABLE, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


RECORDS = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FORMS = {
    "plain.csv": delimited(),
    "CAPITALS.CSV": delimited(lineterminator="\n"),
    "old-mac.csv": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "semicolons.csv": delimited(delimiter=";"),
    "hint.csv": "sep=;\r\n" + delimited(delimiter=";"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "windows.csv": delimited(delimiter=";").encode("cp1252"),
    "excel.txt": delimited(delimiter="\t").encode("utf-16"),
    "tabs.tsv": delimited(delimiter="\t"),
    "title.csv": delimited([["Tweets", "", ""], ["Collected in May, by hand"], [], *TABLE]),
    "gaps.csv": delimited([TABLE[0], [], TABLE[1], ["", "", ""], *TABLE[2:], [], []]),
    "joined.csv": delimited([*TABLE[:2], TABLE[0], *TABLE[2:]]),
    "spaced.csv": delimited([[" ID", "PAIS ", " TEXTO "], *TABLE[1:]]),
    "typed.csv": "\n".join(", ".join(delimited([[cell]]).strip() for cell in row) for row in TABLE),
    "posts.csv.gz": gzip.compress(delimited().encode()),
    "posts.jsonl": JSONL,
    "bom.jsonl": JSONL.encode("utf-8-sig"),
    "wide.jsonl": JSONL.encode("utf-16"),
    "lines.json": JSONL,
    "posts.jsonl.gz": gzip.compress(JSONL.encode()),
    "list.json": json.dumps(RECORDS),
    "pretty.json": json.dumps(RECORDS, indent=1, ensure_ascii=False).encode("utf-8-sig"),
    "task2.json": json.dumps(
        {"narratives": [{"n_id": "CH1", "title": "x"}], "dataset": RECORDS}, indent=1
    ),
    "no-ending": JSONL,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_gives_the_same_rows(name):
    assert essentials(read(saved(name, FORMS[name]))) == EXPECTED


def workbook(*sheets):
    with xlsxwriter.Workbook("posts.xlsx") as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return "posts.xlsx"


def test_workbooks_and_parquet():
    assert essentials(read(workbook([["Notes"]], [["A title"], [], *TABLE], []))) == EXPECTED
    assert (
        read(workbook([["id", "text"], [17, 2024]]))[0][:2]
        == read(saved("a.csv", "id,text\n17,2024"))[0][:2]
    )
    with pytest.raises(DiplolensError, match="--sheet"):
        read(workbook(TABLE, TABLE[:2]))
    assert len(read("posts.xlsx", sheet="Sheet2")) == 1
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), "posts.parquet")
    assert essentials(read("posts.parquet")) == EXPECTED


texts = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff"), min_size=1
).filter(str.strip)


@given(
    st.lists(texts, min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_survives_a_table(posts, delimiter, encoding):
    table = delimited([["id", "text"], *enumerate(posts)], delimiter=delimiter)
    assert [row.post.text for row in read(saved("any.csv", table.encode(encoding)))] == posts


@given(
    st.lists(st.tuples(st.integers(0, 10**19 // 2), texts), min_size=1, max_size=8),
    st.booleans(),
    st.booleans(),
)
def test_any_id_and_text_survive_json(posts, as_lines, escaped):
    objects = [json.dumps({"id": id_, "text": text}, ensure_ascii=escaped) for id_, text in posts]
    name = (
        saved("any.jsonl", "\n".join(objects))
        if as_lines
        else saved("any.json", f"[{','.join(objects)}]")
    )
    assert [(row.id, row.post.text) for row in read(name)] == [
        (str(id_), text) for id_, text in posts
    ]


@given(
    st.binary(max_size=200),
    st.sampled_from(["x.csv", "x.jsonl", "x.json"]),
    st.sampled_from([b"", b"id,text\n", b'{"text":', b"PK\x03\x04", b"PAR1", b"\x1f\x8b"]),
)
def test_any_bytes_give_rows_or_a_clear_error(data, name, start):
    try:
        assert any(not row.skipped for row in read(saved(name, start + data)))
    except DiplolensError as error:
        assert name in str(error)


def test_one_bad_row_is_skipped_with_its_line_and_reason():
    table = 'id,text\n1,Fine\n2,"Never closed\n3,Fine too\n4,too,many\n5,\n'
    table += f'6,"Fine, again"\n7,{"x" * 2_000_001}\n'
    reasons = [
        row.skipped and row.skipped.removeprefix("bad.csv, ")
        for row in read(saved("bad.csv", table))
    ]
    assert reasons == [
        *[None, "line 3: a quotation mark is not closed, or not doubled", None],
        *["line 5: it has 3 cells, and the header has 2", "line 6: its text is empty", None],
        "line 8: its text has 2,000,001 characters, and the limit is 2,000,000",
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_json_lines_keep_their_numbers_and_long_integers_around_a_bad_one(ending):
    good = '{"text": "Año %d", "count": %d}'
    content = [good % (1, 10**20 + 1), "", good % (2, 2), "{oops", good % (3, 10**20 + 3), ""]
    rows = read(saved("posts.jsonl", ending.join(content)))
    assert [row.others.get("count") for row in rows] == [str(10**20 + 1), 2, None, str(10**20 + 3)]
    assert "line 4" in rows[2].skipped


def test_bad_json_lines_are_skipped(monkeypatch):
    monkeypatch.setattr(lines, "MOST_LINE_CHARACTERS", 20_000)
    deep = '{"text": "x", "y": %s}'
    content = [
        "{oops",
        '{"text": "Cut \\ud83d"}',
        "7",
        '{"text": []}',
        deep % ("[" * 99 + "]" * 99),
        deep % ("[" * 9000 + "]" * 9000),
        "x" * 50_000,
        '{"text": "Last"}',
    ]
    rows = read(saved("bad.jsonl", "\n".join(content)))
    assert [row.post.text for row in rows if not row.skipped] == ["Cut \ufffd", "Last"]
    causes = [
        "1: it is not valid JSON",
        "3: it is not a JSON object",
        "4: its text is not",
        "5: it is nested",
        "6: it is nested",
        "7: the line is longer",
    ]
    assert all(
        cause in row.skipped
        for cause, row in zip(causes, [row for row in rows if row.skipped], strict=True)
    )


def test_unquoted_tabs_and_single_columns_keep_their_punctuation():
    assert (
        read(saved("a.tsv", 'id\ttext\n1\t"Yes" she said\n2\tNext\n'))[0].post.text
        == '"Yes" she said'
    )
    assert read(saved("a.csv", "text\nOne, two; three\n"))[0].post.text == "One, two; three"


@pytest.mark.parametrize(
    ("content", "layout", "cause"),
    [
        ("", {}, "no usable row"),
        ("id,text\n", {}, "no usable row"),
        ("n,words,kind\n1,Hello,Tweet\n", {}, "'n', 'words', 'kind'; name one with --text-column"),
        ("text,message\na,b\n", {}, "'text', 'message'. Choose with --text-column"),
        ("text,text\na,b\n", {}, "More than one column"),
        ("text\na\n", {"id_column": "key"}, "no column 'key'"),
        ("text\na\n", {"encoding": "klingon"}, "no encoding called klingon"),
        ("text\nañ\n".encode("cp1252"), {"encoding": "utf-8"}, "not valid utf-8"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, layout, cause):
    with pytest.raises(DiplolensError, match=cause):
        read(saved("posts.csv", content), **layout)


def test_options_override_the_columns_and_the_encoding():
    saved("posts.csv", "key,text,words,country\nk,no,Привет,China\n".encode("cp1251"))
    rows = read(
        "posts.csv", text_column="words", id_column="key", actor_column="", encoding="cp1251"
    )
    assert essentials(rows) == [("k", None, "Привет")]
    assert rows[0].others == {"text": "no", "country": "China"}


def test_accents_that_come_after_the_sampled_start_are_read_as_utf8(monkeypatch):
    monkeypatch.setattr(lines, "_SAMPLE_BYTES", 20)
    assert read(saved("late.csv", "text\n" + "plain\n" * 9 + "año"))[-1].post.text == "año"


def test_rows_without_ids_are_numbered_across_files():
    assert [
        row.id for row in read(saved("a.csv", "text\nx\ny"), saved("b.jsonl", '{"body": "z"}'))
    ] == ["1", "2", "3"]


def test_reposts_are_marked_and_can_be_left_out():
    saved("posts.csv", "text,tweet_type\nOne,Retweet\nRT @someone: Two,\nThree,quoted\n")
    assert [row.post.kind for row in read("posts.csv")] == ["repost", "repost", "quote"]
    assert [row.skipped for row in read("posts.csv", reposts=False)] == [LEFT_OUT, LEFT_OUT, None]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Посольство закрыто в понедельник из-за ремонта лифта.", "cp1251"),
        ("大使馆签证处将于星期一关闭，进行电梯维修。", "gbk"),
        ("Café “sin falta”, país", "cp1252"),
    ],
)
def test_older_encodings_are_told_apart_even_among_english_rows(text, encoding):
    table = delimited([["id", "text"], *[[1, "Plain words in English"]] * 300, [2, text]])
    assert read(saved("posts.csv", table.encode(encoding)))[-1].post.text == text


@pytest.mark.parametrize(
    "header", [["正文", "发布时间", "用户昵称"], ["Текст", "Дата", "Автор"]], ids=["zh", "ru"]
)
def test_chinese_and_russian_column_names_are_known(header):
    (row,) = read(saved("posts.csv", delimited([header, ["Words", "2021-03-04", "who"]])))
    assert (row.post.text, row.time, row.account) == ("Words", "2021-03-04", "who")


def test_a_pair_of_stray_quotation_marks_does_not_join_tab_separated_rows():
    rows = read(saved("a.tsv", 'id\ttext\n1\t"Opens\n2\tBetween\n3\tCloses"\n4\t"Two\nlines"\n'))
    assert [row.post.text for row in rows] == ['"Opens', "Between", 'Closes"', "Two\nlines"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("speech.txt", "Remarks by the envoy\n\nMessage\nWe meet again.\nThank you.\n"),
        ("speech.txt", "Message, friends, received\nWe meet again.\nSo, thanks.\nGoodbye.\n"),
        ("notes.md", "# Content\nWe meet again.\n"),
        ("page.html", "<html>\n<body>\n<p>We meet again.</p>\n"),
    ],
)
def test_text_that_is_no_table_is_not_read_line_by_line(name, content):
    assert [row.post.kind for row in read(saved(name, content))] == ["document"]


def test_text_that_is_neither_a_table_nor_a_document_is_refused():
    with pytest.raises(DiplolensError, match="neither a table nor JSON"):
        read(saved("data.js", 'var x = [\n{\n"tweet" : {\n"id" : 1\n}\n}\n]'))


@pytest.mark.parametrize("neighbour", ["City", "user_location", "latitude", "sending_country"])
def test_a_country_beside_other_places_is_not_the_actor_unless_named(neighbour, caplog):
    saved("posts.csv", f"text,country,{neighbour}\nWords,China,x\n")
    assert read("posts.csv")[0].post.country is None
    assert "--actor-column 'country'" in caplog.text
    assert read("posts.csv", actor_column="country")[0].post.country == "China"


def test_only_columns_that_gave_values_are_said_to_be_taken(caplog):
    caplog.set_level("INFO", "diplolens")
    read(saved("posts.csv", "text,author,date,lang\nOne,,NA,\nTwo,,,en\n"))
    assert caplog.messages == ["posts.csv: taking text from 'text', language from 'lang'."]


def test_every_column_option_takes_a_dotted_path():
    post = {"a": {"b": "Words", "k": 7, "by": [{"n": "who", "for": "China"}]}, "m": {"t": "2021"}}
    paths = {"text_column": "a.b", "id_column": "a.k", "time_column": "m.t"}
    paths |= {"account_column": "a.by.0.n", "actor_column": "a.by.0.for"}
    for source in (saved("posts.jsonl", json.dumps(post)), [post]):
        (row,) = read(source, **paths)
        assert (*essentials([row])[0], row.account, row.time) == (
            "7",
            "China",
            "Words",
            "who",
            "2021",
        )
    with pytest.raises(DiplolensError, match=r"no column 'm\.x'"):
        read("posts.jsonl", text_column="a.b", time_column="m.x")


def test_the_time_column_can_be_named_or_ignored():
    saved("posts.csv", "text,created_at,sent\nWords,2024-01-01,2021-03-04\n")
    assert read("posts.csv", time_column="Sent")[0].time == "2021-03-04"
    assert read("posts.csv", time_column="")[0].time is None


POST = {"id": 7, "body": "Words", "user": {"name": "Who", "username": "who"}, "date": "2021"}


@pytest.mark.parametrize(
    "shape",
    [
        POST,
        {"_id": {"$oid": "abc"}, **POST, "date": {"$date": "2021"}},
        {"id": 1, "created_at": "2024", "payload": {"item": POST}},
        {"hits": {"hits": [{"_id": "x", "_source": POST}]}},
        {"message": "ok", "results": [POST]},
        {"count": 1, "speeches": [POST]},
        {**POST, "items": [{"body": "A comment"}]},
    ],
)
def test_a_post_is_found_in_json_of_no_known_platform(shape):
    for name, indent in (("posts.jsonl", None), ("posts.json", 1)):
        (row,) = read(saved(name, json.dumps(shape, indent=indent)))
        assert (row.id, row.post.text, row.account, row.time) == ("7", "Words", "who", "2021")


def test_the_text_of_a_quoted_post_is_not_taken_for_a_missing_one():
    with pytest.raises(DiplolensError, match=r"no text among the columns 'id', 'quoted\.text'"):
        read([{"id": 1, "quoted": {"text": "Another's words"}}])


@pytest.mark.parametrize(
    ("given", "text", "kind"),
    [
        ("<p>A &quot;deal&quot;!</p><p>It&#39;s<br>over</p>", 'A "deal"!\nIt\'s\nover', None),
        (
            'See <a href="https://a.example/long">a.example/lo…</a>',
            "See https://a.example/long",
            None,
        ),
        ('<p>RT <a href="/u">@<span>who</span></a>Words</p>', "RT @who Words", "repost"),
        ("<div>Words<script>run()</script></div>", "Words", None),
        ("1 < 2, and <b> is a tag &amp; so on", "1 < 2, and <b> is a tag &amp; so on", None),
        ("<script>run()</script><br>", "<script>run()</script><br>", None),
    ],
)
def test_html_becomes_plain_text_and_other_text_stays(given, text, kind):
    (row,) = read([{"content": given}])
    assert (row.post.text, row.post.kind) == (text, kind)


def test_flags_may_be_single_letters_and_ids_lose_their_spreadsheet_padding():
    table = delimited([["id", "text", "is_retweet"], ["17\t", "One", "t"], ['="018"', "Two", "f"]])
    assert [(row.id, row.post.kind) for row in read(saved("posts.csv", table))] == [
        ("17", "repost"),
        ("018", None),
    ]


OVERSIZED = {
    "deep.json": ("[" * 20_000 + "]" * 20_000, "nested more than 64"),
    "wide.csv": ("text," * 10_000 + "\na", "more than 5,000 columns"),
    "same.csv": ("text" + ",a" * 3000 + "\na", "3,000 columns called 'a'"),
    "long.json": (json.dumps([{"text": "a", "note": "a" * 500_000}]), "value is longer"),
    "number.json": ('[{"text": "a", "id": ' + "1" * 5000 + "}]", "digits in a row"),
    "exponent.json": ('[{"text": "a", "id": 1e' + "9" * 30 + "}]", "not valid JSON"),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_input_past_a_limit_is_refused_by_that_limit(name, monkeypatch):
    monkeypatch.setattr(json_files, "MOST_LINE_CHARACTERS", 100_000)
    content, cause = OVERSIZED[name]
    with pytest.raises(DiplolensError, match=cause):
        read(saved(name, content))


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD5"])
def test_a_stray_cell_far_from_the_table_is_named_as_the_cause(cell):
    with xlsxwriter.Workbook("posts.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "Words"])
        sheet.write(cell, "x")
    with pytest.raises(DiplolensError, match="stray cell"):
        read("posts.xlsx")


def test_a_workbook_with_damaged_xml_is_refused_with_its_sheet():
    with zipfile.ZipFile(workbook(TABLE)) as whole, zipfile.ZipFile("bad.xlsx", "w") as damaged:
        for name in whole.namelist():
            part = whole.read(name)
            damaged.writestr(name, part[: part.index(b"</row>") + 3] if "sheet1" in name else part)
    with pytest.raises(DiplolensError, match="'Sheet1' is damaged"):
        read("bad.xlsx")
