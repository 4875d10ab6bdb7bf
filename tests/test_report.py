"""The report, in headless Chromium."""

import csv
import shutil
import sqlite3
import struct
from contextlib import closing, contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

import diplolens
from diplolens import DiplolensError, Run, Settings
from diplolens.report.dates import days
from tests import simulation
from tests.conftest import ROOT, cli, code_sample, numbered, write_jsonl
from tests.test_run_formats import restored

FIGURES = ("techniques", "narratives", "contrast", "time", "actors", "accounts", "together")
HOSTILE = '😀 </script><img src="http://127.0.0.1:9/x" onerror="alert(1)"> Their lies fool nobody.'
RU1 = "The West and their allies are immoral, hostile and decadent"
ROWS = [
    row
    | {
        "account": "=cmd()<b>\x01" if n % 20 == 0 else f"account{n % 7}",
        "date": f"2021-{(1, 2, 3, 5)[n // 40]:02}-{1 + n % 28:02}",
        "post_type": "retweet" if n % 4 == 3 else "tweet",
        "url": f"https://posts.example/{n}",
        "desk": "press" if n % 3 else "consular",
        "shares": n % 9,
    }
    for n, row in enumerate(numbered(160))
]
ROWS[0] |= {"text": HOSTILE, "url": "javascript:alert(1)"}
ROWS[22] |= {"url": None, "tweet_id": "1234"}
ROWS[40] |= {"text": "AT&amp;T says that Norland’s “fake news” law is a disgrace, and a lie."}
ROWS[41] |= {"text": "The senator met #NATO, and the news is not fake. 中方坚决反对制裁。"}
ROWS[42] |= {"text": "A senator spoke of sanctions.", "country": "Norland"}
ROWS[43] |= {"country": None, "account": "ChineseEmbInvented", "text": "China's consulate opens."}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield simulation.chromium(playwright)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    source = write_jsonl(tmp_path_factory.mktemp("report") / "posts.jsonl", ROWS)
    return diplolens.label(
        source, run=source.with_suffix(".run"), settings=Settings(effort="fast")
    ).run


@pytest.fixture
def run(stored):
    return Path(shutil.copy(stored, "posts.run"))


def ready(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=120_000)


@contextmanager
def opened(browser, path, view="", width=1200):
    """Fails on any request but that for the file, and on any error or dialog."""
    page = browser.new_page(viewport={"width": width, "height": 800})
    faults, address = [], path.resolve().as_uri()
    own = (address, "blob:", "data:")
    page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
    page.on("console", lambda m: m.type == "error" and faults.append(m.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.goto(f"{address}#{view}")
    ready(page)
    yield page
    page.close()
    assert not faults


def saved(page, section, format):
    with page.expect_download() as download:
        page.click(f"#{section} .{format}")
    return download.value.path().read_bytes()


def table(page, section):
    return list(csv.DictReader(saved(page, section, "csv").decode("utf-8-sig").splitlines()))


def words_of(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join(" ".join(text.text or "" for text in texts).split())


def results(run):
    with Run.open(run) as stored:
        return list(stored.results())


def edit(run, statement):
    with closing(sqlite3.connect(run)) as database, database:
        database.execute(statement)


def test_it_opens_with_findings_and_every_table_matches_the_run(browser, run):
    assert cli("report", run).returncode == 0
    chinese = [row for row in results(run) if row["actor"] == "CH"]
    flagged = sum(row["propaganda"] for row in results(run))
    with opened(browser, Path("posts.html")) as page:
        first = page.locator("section").first
        expect(first).to_contain_text(f"{flagged / 160:.1%} of the 160 posts use a propaganda")
        expect(first).to_contain_text("Too few posts to rank, with under 30: Norland (1)")
        for section in FIGURES:
            expect(page.locator(f"#{section} .chart svg").first).to_be_visible()
            assert table(page, section)[0]["scope"].startswith("posts: 160 posts by 9 accounts")
        row = next(row for row in table(page, "narratives") if row["label"] == "CH1")
        count = sum("CH1" in result["narratives"] for result in chinese)
        assert (int(row["posts"]), int(row["labelled"])) == (len(chinese), count)
        assert float(row["low"]) < float(row["share"]) < float(row["high"])
        assert row["label_name"] == "The West is immoral, hostile and decadent"
        assert "'=cmd()<b>\x01" in {row["account"] for row in table(page, "accounts")}
        expect(page.locator("#actors")).to_contain_text("only 1 post")
        expect(page.locator("#actors a", has_text="China")).to_contain_text("% guessed")
        expect(page.locator("#method")).to_contain_text("We analysed 160 posts by 9 accounts")
        expect(page.locator("#copies li").first).to_contain_text("7 accounts")
        expect(page.locator(".sample")).to_have_count(0)


def test_a_click_on_any_chart_lists_its_posts_and_the_address_holds_them(browser, run):
    count = sum("RU1" in row["narratives"] for row in results(run))
    with opened(browser, diplolens.write_report(run)) as page:
        listed = page.locator("#posts .count")
        page.locator("#narratives a", has_text="RU1").click()
        expect(listed).to_have_text(f"{count} posts: “{RU1}”, actor Russia.")
        expect(listed).to_be_in_viewport()
        expect(page.locator("#time h2")).to_contain_text("RU1")
        page.reload()
        ready(page)
        expect(listed).to_contain_text(f"{count} posts")
        expect(listed).to_be_in_viewport()
        page.go_back()
        expect(listed).to_have_text("160 posts.")
        expect(page.locator("[name=label]")).to_have_value("")
        for section in ("techniques", "time", "actors", "accounts"):
            bar = page.locator(f"#{section} svg a").first
            labelled = bar.locator("title").text_content().split("). ")[1].split()[0]
            bar.click()
            expect(listed).to_contain_text(f"{int(labelled) or 'No'} post")
            page.go_back()
        for section in ("contrast", "together"):
            page.locator(f"#{section} svg a").first.click()
            expect(listed).to_contain_text("“")
            page.go_back()


def test_filters_are_in_the_address_and_an_empty_view_gives_its_true_reason(browser, run):
    with opened(browser, diplolens.write_report(run), "actor=Atlantis") as page:
        scope = page.locator(".scope")
        expect(page.locator("#problem")).to_contain_text("Atlantis")
        page.check("[name=originals]")
        expect(scope).to_contain_text("120 posts")
        page.fill("[name=from]", "2021-02-01")
        page.fill("[name=to]", "2021-02-28")
        page.reload()
        expect(scope).to_contain_text("30 posts")
        expect(page.locator("[name=originals]")).to_be_checked()
        assert "from 1 Feb 2021, up to 28 Feb 2021, no reposts" in table(page, "time")[0]["scope"]
        page.fill("[name=from]", "2030-01-01")
        expect(page.locator("#time .note")).to_have_text("No post matches the filters.")
        page.click("[type=reset]")
        page.select_option("[name=account]", "account1")
        expect(scope).to_contain_text("by 1 account")


def test_search_finds_words_and_phrases_as_people_expect(browser, run):
    expected = {
        "norland's": ["Norland’s"],
        "“Fake News”": ["fake news"],
        "nato": ["NATO"],
        "at&t": ["AT&T"],
        "senator sanction*": ["senator", "sanctions"],
        "反对": ["反对"],
        "LLEGO (21)": ["Llegó", "(21)"],
    }
    with opened(browser, diplolens.write_report(run)) as page:
        for query, words in expected.items():
            page.fill("[name=q]", query)
            expect(page.locator("#posts li")).to_have_count(1)
            assert "".join(page.locator(".match").all_inner_texts()) == "".join(words)


def test_posts_stay_text_with_their_quotes_and_links(browser, run):
    rows = results(run)
    with opened(browser, diplolens.write_report(run), "q=p21") as page:
        expect(page.locator("#posts li a")).to_have_attribute("href", "https://posts.example/21")
        page.fill("[name=q]", "p22")
        expect(page.locator("#posts li a")).to_have_attribute("href", "https://x.com/i/status/1234")
        page.fill("[name=q]", "p0")
        expect(page.locator("#posts .text")).to_have_text(HOSTILE)
        expect(page.locator("#posts li a, img")).to_have_count(0)
        for n in (0, 40):
            page.fill("[name=q]", f"p{n}")
            page.locator("#posts .chip").first.focus()
            expect(page.locator("#posts .chip").first).to_contain_text("probability")
            quote = rows[n]["evidence"][0]["quote"].replace("&amp;", "&")
            assert "".join(page.locator("#posts mark").all_inner_texts()) == quote


def test_lines_break_at_empty_periods_and_part_periods_are_marked(browser, run):
    with opened(browser, diplolens.write_report(run), "actor=Russia&to=2021-05-20") as page:
        page.select_option("[name=period]", "month")
        months = {row["month"]: row["part_period"] for row in table(page, "time")}
        assert [*months] == ["2021-01-01", "2021-02-01", "2021-03-01", "2021-05-01"]
        assert (months["2021-02-01"], months["2021-05-01"]) == ("false", "true")
        expect(page.locator("#time polyline")).to_have_count(2)


def test_an_account_with_several_actors_has_one_row_and_its_true_share(browser, run):
    own = [row for row in results(run) if row["account"] == "account1"]
    with opened(browser, diplolens.write_report(run), "label=RU1") as page:
        (row,) = (row for row in table(page, "accounts") if row["account"] == "account1")
    share = sum("RU1" in result["narratives"] for result in own) / len(own)
    assert float(row["share"]) == pytest.approx(share, abs=1e-4)


def test_the_page_and_the_commands_give_the_same_contrast_and_picture(browser, run):
    view = "by=desk&weight=shares&originals=1"
    found = diplolens.contrast(run, by="desk", weight="shares", reposts=False).differences
    with opened(browser, diplolens.write_report(run), "originals=1") as page:
        page.select_option("[name=by]", "desk")
        page.select_option("[name=weight]", "shares")
        lows = [float(row["low"]) for row in table(page, "contrast")]
        svg, png, address = saved(page, "contrast", "svg"), saved(page, "contrast", "png"), page.url
    assert lows == pytest.approx([row.low for row in found], rel=1e-3)
    for words in ("Differences by desk", "Filter: no reposts. Weighted by shares", "Holm"):
        assert words in words_of(svg)
    assert diplolens.write_figure(run, "contrast", "a.svg", view=address).read_bytes() == svg
    ours = diplolens.write_figure(run, "contrast", "a.png", view=view).read_bytes()
    assert struct.unpack(">II", png[16:24]) == struct.unpack(">II", ours[16:24])
    assert struct.unpack(">I", png[16:20]) == (2700,)


def test_every_figure_is_well_formed_and_a_wrong_view_is_refused(run):
    for figure in FIGURES:
        assert "160 posts" in words_of(diplolens.write_figure(run, figure, "a.svg").read_bytes())
    for view, cause in [
        ("actor=Atlantis", "It can be: China"),
        ("form=2021-01-01", "no “form”"),
        ("from=2021-02-30", "not a date"),
        ("from=2030-01-01", "No post matches"),
        ("Russia", "not a view"),
    ]:
        with pytest.raises(DiplolensError, match=cause):
            diplolens.write_figure(run, "time", "b.svg", view=view)
    assert not Path("b.svg").exists()


def test_on_a_phone_nothing_is_cut_and_print_keeps_marks_and_definitions(browser, run):
    outside = """() => [...document.querySelectorAll("svg text")].filter(text => {
      const [own, chart] = [text, text.closest("section")].map(e => e.getBoundingClientRect());
      return own.left < chart.left || own.right > chart.right;
    }).map(text => text.textContent)"""
    with opened(browser, diplolens.write_report(run), "label=propaganda", width=390) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.evaluate(outside) == []
        assert min(svg.bounding_box()["width"] for svg in page.locator("svg").all()) > 300
        page.emulate_media(media="print")
        expect(page.locator("#filters")).to_be_hidden()
        expect(page.locator("#meanings dd").last).to_be_visible()
        mark = page.locator("#posts mark").first
        expect(mark).to_have_css("print-color-adjust", "exact")
        expect(mark).to_have_css("text-decoration-line", "underline")


def test_the_keyboard_reaches_new_posts_and_its_focus_stays_in_sight(browser, run):
    with opened(browser, diplolens.write_report(run)) as page:
        page.locator("#posts .more").press("Enter")
        expect(page.locator("#posts li").nth(25)).to_be_focused()
        for _ in range(25):
            page.keyboard.press("Shift+Tab")
            bar, focus = (page.locator(part).bounding_box() for part in ("#filters", ":focus"))
            assert focus["y"] >= bar["y"] + bar["height"] - 1


def test_only_a_blind_sample_corrects_and_corrected_bars_say_so(browser, run):
    code_sample(run, 130, lambda _: ["doubt"], kind="assisted")
    with opened(browser, diplolens.write_report(run)) as page:
        assert {row["corrected"] for row in table(page, "techniques")} == {"false"}
        expect(page.locator("#method")).to_contain_text("130 posts were reviewed with the model's")
    code_sample(run, 130, lambda _: ["doubt"])
    with opened(browser, diplolens.write_report(run)) as page:
        expect(page.locator("#findings li").first).to_contain_text("An estimated 100.0%")
        expect(page.locator("#method")).to_contain_text("sample of 130 posts")
        expect(page.locator("#techniques")).to_contain_text("judging by the 130 in the coded")
        rows = table(page, "actors")
        assert {row["corrected"] for row in rows} == {"true", "false"}
        for row in rows:
            bar = page.locator("#actors a", has_text=row["actor"])
            assert ("corrected" in bar.text_content()) == (row["corrected"] == "true")


def test_the_methods_give_the_coders_agreement(run):
    for coder, missed in (("first", 0), ("second", 10)):
        code_sample(run, 60, lambda e, missed=missed: ["doubt"] * (missed < e.position < 80), coder)
    alpha = diplolens.review_agreement(run).labels["doubt"].alpha
    page = diplolens.write_report(run).read_text("utf-8")
    assert "There were 2 coders, and 60 posts had two or more." in page
    assert alpha < 1 and f"{alpha:.2f} for “Doubt”" in page


def test_a_labels_recall_stands_beside_it_only_where_it_was_measured(run):
    edit(run, """UPDATE settings SET json = json_set(json, '$.recall', json('{"doubt": 0.12}'))""")
    words = words_of(diplolens.write_figure(run, "techniques", "a.svg").read_bytes())
    assert "Doubt Recall: in tests on held-out posts, the screener found 12%" in words
    assert "Name calling The model's recall was not measured." in words


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_run_gives_a_report(browser, version):
    with opened(browser, diplolens.write_report(restored(version))) as page:
        expect(page.locator("#findings li").first).to_be_visible()
        expect(page.locator("#actors svg").first).to_be_visible()
        expect(page.locator("#method")).to_contain_text(f"with diplolens 0.{version}.0")


def test_it_says_when_it_lists_a_sample_and_still_counts_every_post(browser, run, monkeypatch):
    monkeypatch.setattr("diplolens.report.page._LISTED_BYTES", 10_000)
    with opened(browser, diplolens.write_report(run)) as page:
        expect(page.locator(".sample")).to_contain_text("of the 160 posts")
        expect(page.locator(".scope")).to_contain_text("160 posts")


def test_a_name_that_promises_another_format_is_refused(run):
    with pytest.raises(DiplolensError, match="print it from a browser"):
        diplolens.write_report(run, "x.pdf")
    with pytest.raises(DiplolensError, match="ends in"):
        diplolens.write_figure(run, "time", "x.pdf")
    assert not Path("x.pdf").exists()


def test_the_citation_file_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == diplolens.__version__


def test_the_report_never_replaces_a_file_that_is_not_its_own(run):
    Path("mine.html").write_text("mine")
    for target in ("mine.html", run):
        with pytest.raises(DiplolensError):
            diplolens.write_report(run, target)
    assert Path("mine.html").read_text() == "mine"


def test_dates_are_read_in_their_usual_forms_and_never_guessed():
    forms = [
        "2021-03-14T23:30:00-01:00",
        "Mon Mar 15 10:00:00 +0000 2021",
        "1615802400",
        "15/03/21",
    ]
    day = int(np.datetime64("2021-03-15").astype(int))
    assert days([*forms, "soon", "10:30"], None) == dict.fromkeys(forms, day) | {
        "soon": None,
        "10:30": None,
    }
    with pytest.raises(DiplolensError, match="--day-first"):
        days(["03/04/2021"], None)
    assert days(["03/04/2021"], True) == {"03/04/2021": day + 19}
