"""The report, in headless Chromium."""

import csv
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import diplolens
from diplolens import DiplolensError, Marks, Run, Settings
from diplolens.report.dates import days
from diplolens.runs.store.catalogue import Catalogue
from tests import simulation
from tests.conftest import cli, numbered, write_jsonl

HOSTILE = '😀 </script><img src="http://127.0.0.1:9/x" onerror="alert(1)"> Their lies fool nobody.'
ROWS = [
    row
    | {
        "account": "=cmd()<b>" if n % 20 == 0 else f"account{n % 7}",
        "date": f"2021-{1 + n // 40:02}-{1 + n % 28:02}",
        "post_type": "retweet" if n % 4 == 3 else "tweet",
        "url": f"https://posts.example/{n}",
    }
    for n, row in enumerate(numbered(160))
]
ROWS[0] |= {"text": HOSTILE, "url": "javascript:alert(1)"}
ROWS[22] |= {"url": None, "tweet_id": "1234"}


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


@contextmanager
def opened(browser, path):
    """Fails on any request but that for the file, and on any error or dialog."""
    page, faults, address = browser.new_page(), [], path.resolve().as_uri()
    page.on("request", lambda r: r.url.startswith((address, "blob:")) or faults.append(r.url))
    page.on("console", lambda m: m.type == "error" and faults.append(m.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.goto(address)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=120_000)
    yield page
    page.close()
    assert not faults


def table(page, section):
    with page.expect_download() as download:
        page.click(f"#{section} .csv")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_chart_is_drawn_and_its_table_matches_the_run(browser, run):
    assert cli("report", run).returncode == 0
    with Run.open(run) as stored:
        chinese = [row for row in stored.results() if row["actor"] == "CH"]
    with opened(browser, Path("posts.html")) as page:
        for section in ("techniques", "narratives", "time", "accounts", "together"):
            expect(page.locator(f"#{section} .chart svg").first).to_be_visible()
            assert table(page, section)
        row = next(row for row in table(page, "narratives") if row["label"] == "CH1")
        count = sum("CH1" in result["narratives"] for result in chinese)
        assert (int(row["posts"]), int(row["labelled"])) == (len(chinese), count)
        assert float(row["low"]) < float(row["share"]) < float(row["high"])
        assert "'=cmd()<b>" in {row["account"] for row in table(page, "accounts")}
        expect(page.locator("#method")).to_contain_text("A model labelled 160 of the input's 160")
        expect(page.locator(".sample")).to_have_count(0)


def test_filters_search_quotes_and_links(browser, run):
    with Run.open(run) as stored:
        quotes = {e["quote"] for e in next(stored.results())["evidence"]}
    with opened(browser, diplolens.write_report(run)) as page:
        posts = page.locator("#totals b").first
        page.check("[name=originals]")
        expect(posts).to_have_text("120")
        page.fill("[name=from]", "2021-02-01")
        page.fill("[name=to]", "2021-02-28")
        expect(posts).to_have_text("30")
        page.fill("[name=from]", "2030-01-01")
        expect(posts).to_have_text("0")
        page.click("[type=reset]")
        expect(posts).to_have_text("160")
        page.fill("#posts input", "LLEGO (21)")
        expect(page.locator("#posts li a")).to_have_attribute("href", "https://posts.example/21")
        page.fill("#posts input", "p22")
        expect(page.locator("#posts li a")).to_have_attribute("href", "https://x.com/i/status/1234")
        page.fill("#posts input", "onerror")
        expect(page.locator("#posts .text")).to_have_text(HOSTILE)
        expect(page.locator("#posts li a, #posts img")).to_have_count(0)
        page.locator("#posts .chip").first.hover()
        assert page.locator("#posts mark").inner_text() in quotes


def test_a_random_sample_corrects_the_shares_and_other_reviews_do_not(browser, run):
    def review(entries):
        with Run.open(run) as stored:
            for entry in entries(Catalogue.whole(stored).shuffled()):
                stored.reviews.save(entry.post, Marks(frozenset(["doubt"])), entry.applying)
        return diplolens.write_report(run)

    with opened(browser, review(lambda order: order[1:40])) as page:
        expect(page.locator("#totals")).not_to_contain_text("corrected")
    with opened(browser, review(lambda order: order[:1])) as page:
        expect(page.locator("#method")).to_contain_text("40 of them form a random sample")
        expect(page.locator("#totals")).to_contain_text("corrected")
        assert float(page.locator("#totals b").last.inner_text().rstrip("%")) > 90


def test_it_says_when_it_lists_a_sample_and_still_counts_every_post(browser, run, monkeypatch):
    monkeypatch.setattr("diplolens.report.content._LISTED_BYTES", 10_000)
    with opened(browser, diplolens.write_report(run)) as page:
        expect(page.locator(".sample")).to_contain_text("of the 160 posts")
        expect(page.locator("#totals b").first).to_have_text("160")


@pytest.mark.parametrize("world", simulation.WORLDS[:2], ids=str)
def test_corrected_intervals_cover_the_true_share(browser, world):
    covered = simulation.coverage(browser, world, trials=2000)
    assert 0.93 <= covered["corrected"] <= 0.97
    assert covered["as labelled"] < 0.9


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
