"""Each exporter's shape, filled with invented posts."""

import json
from pathlib import Path

import pytest

from diplolens import Layout
from diplolens.posts.readers.rows import read_rows

ID = "1306397451285393416"
RAW, TEXT = (
    "Aid &amp; trade &amp;lt; https://a.example/?a=1&copy=2",
    "Aid & trade &lt; https://a.example/?a=1&copy=2",
)
SHORT = "RT @first: Aid…"
REPOSTED = [{"type": "retweeted", "id": "9"}]
USER = {"user_results": {"result": {"core": {"screen_name": "who"}}}}
NOTE = {
    "note_tweet": {"note_tweet_results": {"result": {"text": RAW}}},
    "legacy": {"full_text": "Aid…"},
}
SKY = {"uri": ID, "author": {"handle": "who"}, "record": {"text": TEXT, "langs": ["en"]}}
CHAT = {
    "id": 5,
    "messages": [
        {"id": 1, "type": "service", "text": ""},
        {
            "id": 2,
            "type": "message",
            "from": "who",
            "text": [TEXT[:4], {"type": "bold", "text": TEXT[4:]}],
        },
    ],
}

CASES = {
    "v1": (
        {
            "id": float(ID),
            "id_str": ID,
            "text": "Aid…",
            "extended_tweet": {"full_text": RAW},
            "user": {"screen_name": "who"},
        },
        None,
    ),
    "v1 repost": (
        {
            "id_str": ID,
            "full_text": SHORT,
            "retweeted_status": {"full_text": RAW},
            "user": {"screen_name": "who"},
        },
        "repost",
    ),
    "v2 page": (
        {
            "data": [{"id": ID, "text": SHORT, "author_id": "3", "referenced_tweets": REPOSTED}],
            "includes": {
                "users": [{"id": "3", "username": "who"}],
                "tweets": [{"id": "9", "text": "Aid…", "note_tweet": {"text": RAW}}],
            },
        },
        "repost",
    ),
    "v2 stream": (
        {
            "data": {"id": ID, "text": RAW, "author_id": "3"},
            "includes": {"users": [{"id": "3", "username": "who"}]},
        },
        None,
    ),
    "v2 flat": (
        {
            "id": ID,
            "text": SHORT,
            "author": {"username": "who"},
            "referenced_tweets": [REPOSTED[0] | {"text": RAW}],
        },
        "repost",
    ),
    "zeeschuimer": (
        {
            "item_id": 1.3e18,
            "data": {"rest_id": ID, "core": USER, **NOTE, "quoted_status_result": {"result": {}}},
        },
        "quote",
    ),
    "zeeschuimer repost": (
        {
            "data": {
                "rest_id": ID,
                "core": USER,
                "legacy": {
                    "full_text": SHORT,
                    "retweeted_status_result": {"result": {"tweet": NOTE}},
                },
            }
        },
        "repost",
    ),
    "bluesky": (SKY, None),
    "bluesky repost": (
        {"post": SKY | {"author": {"handle": "first"}}, "reason": {"by": {"handle": "who"}}},
        "repost",
    ),
}


def rows_of(name, content):
    Path(name).write_text(content, "utf-8")
    return [
        (row.id, row.post.text, row.account, row.post.kind, row.post.country)
        for row in read_rows([name], Layout())
    ]


@pytest.mark.parametrize("name", CASES)
def test_json_exports(name):
    record, kind = CASES[name]
    expected = [(ID, TEXT, "who", kind, None)]
    assert (
        rows_of("posts.jsonl", '{"errors": [{"title": "gone"}]}\n' + json.dumps(record)) == expected
    )
    assert rows_of("posts.json", json.dumps([record], indent=1)) == expected


@pytest.mark.parametrize("export", [CHAT, {"about": "x", "chats": {"list": [CHAT]}}])
def test_telegram(export):
    assert rows_of("result.json", json.dumps(export, indent=1)) == [
        ("5/2", TEXT, "who", None, None)
    ]


def test_a_record_without_its_author_is_still_a_post():
    assert rows_of("posts.ndjson", json.dumps({"data": {"rest_id": ID, **NOTE}})) == [
        (ID, TEXT, None, None, None)
    ]


def test_rtweet_and_its_geotag_that_is_no_actor():
    header = "user_id,status_id,screen_name,text,is_retweet,retweet_text,place_name,country\n"
    row = f"x1,x{ID},who,Short,TRUE,News <U+0001F4F0> &amp; more,Moscow,Russia\n"
    assert rows_of("posts.csv", header + row) == [(ID, "News 📰 & more", "who", "repost", None)]


def test_twarc_csv():
    header = (
        "id,text,author.username,referenced_tweets.retweeted.id,referenced_tweets.replied_to.id\n"
    )
    assert rows_of("posts.csv", f"{header}{ID},One\\nTwo,who,,8\n") == [
        (ID, "One\nTwo", "who", "reply", None)
    ]


def test_4cat():
    header = "id,thread_id,timestamp,body,author,is_retweet,is_quote_tweet,is_reply\n"
    assert rows_of("posts.csv", f"{header}{ID},1,2021-01-01,Hello,who,no,yes,no\n") == [
        (ID, "Hello", "who", "quote", None)
    ]
