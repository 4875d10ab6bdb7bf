"""Each exporter's shape, filled with invented posts."""

import csv
import html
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
    "v2 with its newer names": (
        {
            "data": [{"id": ID, "text": SHORT, "author_id": "3", "referenced_posts": REPOSTED}],
            "includes": {
                "users": [{"id": "3", "username": "who"}],
                "posts": [{"id": "9", "text": "Aid…", "note_post": {"text": RAW}}],
            },
        },
        "repost",
    ),
    "older zeeschuimer": (
        {
            "data": {
                "type": "adaptive",
                "legacy": {"id_str": ID, "full_text": RAW},
                "user": {"screen_name": "who"},
            }
        },
        None,
    ),
    **{
        f"snscrape with {key}": (
            {
                "id": int(ID),
                key: SHORT,
                "renderedContent": SHORT,
                "user": {"username": "who"},
                "retweetedTweet": {key: RAW},
            },
            "repost",
        )
        for key in ("content", "rawContent")
    },
    "mastodon boost": (
        {
            "id": ID,
            "content": "",
            "account": {"acct": "who"},
            "reblog": {"content": f"<p>{html.escape(TEXT)}</p>"},
        },
        "repost",
    ),
    "meta content library": (
        {"data": [{"id": ID, "text": TEXT, "creation_time": "", "post_owner": {"name": "who"}}]},
        None,
    ),
    "bluesky page": ({"feed": [{"post": SKY}], "cursor": "x"}, None),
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


DAY, LINK = "2021-03-04", "https://a.example/1"
TABLES = {
    "academictwitteR": (
        {"tweet_id": ID, "user_username": "who", "user_name": "Who", "text": SHORT}
        | {"created_at": DAY, "sourcetweet_type": "retweeted", "sourcetweet_text": RAW},
        "repost",
    ),
    "academictwitteR quote": (
        {"tweet_id": ID, "user_username": "who", "text": RAW, "created_at": DAY}
        | {"sourcetweet_type": "quoted", "sourcetweet_text": "Another's words"},
        "quote",
    ),
    "information operations": (
        {"tweetid": ID, "user_screen_name": "who", "tweet_text": RAW, "tweet_time": DAY}
        | {"is_retweet": "False", "in_reply_to_tweetid": "9", "quoted_tweet_tweetid": ""},
        "reply",
    ),
    "twint": ({"id": ID, "created_at": DAY, "username": "who", "tweet": RAW}, None),
    "minet": (
        {"uri": ID, "timestamp_utc": DAY, "user_handle": "first", "text": TEXT}
        | {"repost_by_user_handle": "who"},
        "repost",
    ),
    "meta content library": (
        {"id": ID, "creation_time": DAY, "post_owner.name": "Who", "post_owner.username": "who"}
        | {"text": TEXT, "shared_post_id": "9"},
        "repost",
    ),
    "crowdtangle": (
        {"id": ID, "Page Name": "who", "Post Created": DAY, "Message": TEXT, "URL": LINK},
        None,
    ),
    "brandwatch": (
        {"Query Id": 1, "Date": DAY, "Country": "China", "Author": "who", "Full Text": TEXT}
        | {"Resource Id": ID, "Engagement Type": "RETWEET"},
        "repost",
    ),
    "meltwater": (
        {"Date": DAY, "Opening Text": "", "Hit Sentence": TEXT, "Influencer": "who"}
        | {"Country": "China", "Tweet Id": f'"{ID}"'},
        None,
    ),
    "label studio": (
        {"id": ID, "message": TEXT, "author": "who", "date": DAY, "created_at": "2024-01-01"}
        | {"annotator": 1, "annotation_id": 2},
        None,
    ),
    "weibo": (
        {"id": f"{ID}\t", "bid": "A", "用户昵称": "who", "正文": "转发微博", "完整日期": DAY}
        | {"是否原创": "False", "源微博正文": TEXT},
        "repost",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_exported_tables(name):
    cells, kind = TABLES[name]
    with Path("posts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["Report:", "Mentions"], cells, cells.values()])
    (row,) = read_rows(["posts.csv"], Layout())
    assert (row.id, row.post.text, row.account, row.time) == (ID, TEXT, "who", DAY)
    assert (row.post.kind, row.post.country) == (kind, None)


def test_the_javascript_file_of_an_x_archive():
    tweets = [{"tweet": {"id_str": ID, "full_text": text}} for text in (RAW, SHORT)]
    assert rows_of("tweets.js", "window.YTD.tweets.part0 = " + json.dumps(tweets, indent=2)) == [
        (ID, TEXT, None, None, None),
        (ID, SHORT, None, "repost", None),
    ]


def test_a_rich_telegram_message_is_read_block_by_block():
    parts = [{"type": "plain", "text": "Aid "}, {"type": "bold", "text": {"text": "works"}}]
    blocks = [
        {"type": "heading", "level": 1, "text": {"type": "plain", "text": "News"}},
        {"type": "list", "items": [{"content": "text", "text": {"type": "concat", "text": parts}}]},
    ]
    chat = {"id": 5, "messages": [{"id": 2, "from": "who", "rich_message": {"blocks": blocks}}]}
    for name in ("result.json", "result.jsonl"):
        assert rows_of(name, json.dumps(chat)) == [("5/2", "News\nAid works", "who", None, None)]


def test_telethon_without_its_service_messages():
    common = {"peer_id": {"channel_id": 5}, "date": DAY, "post": True}
    messages = [
        {"_": "Message", "id": 2, "message": TEXT, "fwd_from": {"channel_post": 9}, **common},
        {"_": "MessageService", "id": 1, "action": {}, **common},
    ]
    assert rows_of("posts.json", json.dumps(messages)) == [("5/2", TEXT, None, "repost", None)]


def test_jetstream_without_its_likes():
    events = [
        {"did": "d", "time_us": 1, "kind": "commit", "commit": {"rkey": "k", "record": record}}
        for record in ({"text": TEXT}, {"subject": {"uri": "x"}})
    ]
    assert rows_of("posts.json", json.dumps(events)) == [
        ("at://d/app.bsky.feed.post/k", TEXT, "d", None, None)
    ]


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        (
            {
                "response": {
                    "items": [{"id": 2, "owner_id": -5, "from_id": -5, "date": 1, "text": "A"}]
                }
            },
            ("-5_2", "A", "-5"),
        ),
        (
            {"id": "r", "subreddit": "s", "title": "A", "selftext": "B &amp; C", "author": "who"},
            ("r", "A\nB & C", "who"),
        ),
        (
            {"id": 3, "video_description": "A", "create_time": 1, "username": "who"},
            ("3", "A", "who"),
        ),
        (
            {
                "orderedItems": [
                    {"actor": "who", "published": DAY, "object": {"id": "m", "content": "<p>A</p>"}}
                ]
            },
            ("m", "A", "who"),
        ),
    ],
    ids=["vk", "reddit", "tiktok", "mastodon archive"],
)
def test_other_platforms(export, expected):
    assert rows_of("posts.json", json.dumps(export)) == [(*expected, None, None)]


def test_an_option_reaches_into_an_export_of_which_little_is_kept():
    tweet = {"id_str": ID, "text": RAW, "user": {"screen_name": "who", "location": "China"}}
    Path("posts.json").write_text(json.dumps([tweet]))
    (row,) = read_rows(["posts.json"], Layout(actor_column="user.location"))
    assert (row.post.text, row.post.country) == (TEXT, "China")


def test_an_export_in_memory_keeps_all_its_columns():
    tweet = {"id_str": ID, "text": RAW, "user": {"screen_name": "who"}, "note": "mine"}
    (row,) = read_rows([[tweet]], Layout())
    assert (row.post.text, row.account, list(row.others)) == (TEXT, "who", ["user", "note"])
