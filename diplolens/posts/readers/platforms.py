"""Where each exporter keeps a post's id, text and author. docs/formats.md lists them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from diplolens.posts.readers.record import as_flag
from diplolens.posts.text import unescaped

Cells = Mapping[str, Any]
CHAT = "\0chat"
"""The key under which a Telegram message carries its chat's id."""
_V2_KINDS = {"retweeted": "repost", "quoted": "quote", "replied_to": "reply"}
_R_ESCAPE = re.compile(r"<U\+(00(?:0[0-9A-F]|10)[0-9A-F]{4}|[0-9A-F]{4})>")


def flatten(item: Cells) -> Iterator[Cells]:
    """The posts in one JSON object: none, one, or a page of them. Unknown shapes pass unchanged."""
    data = item.get("data")
    if _at(data, "rest_id") or _at(data, "tweet.rest_id"):
        yield _zeeschuimer(_at(data, "tweet") or data)
    elif "text" not in item and (isinstance(data, list) or _at(data, "text") is not None):
        users = {_at(user, "id"): user for user in _objects(_at(item, "includes.users"))}
        tweets = {_at(tweet, "id"): tweet for tweet in _objects(_at(item, "includes.tweets"))}
        for tweet in _objects(data if isinstance(data, list) else [data]):
            yield _v2(tweet, users, tweets) if _is_v2(tweet) or "includes" in item else tweet
    elif item and item.keys() <= {"errors", "meta", "includes", "__twarc"}:
        return
    elif "id_str" in item and any(isinstance(item.get(key), dict) for key in _V1_OBJECTS):
        yield _v1(item)
    elif _is_v2(item):
        yield _v2(item, {}, {})
    elif _at(item, "record.text", "post.record.text") is not None:
        yield _bluesky(item)
    elif CHAT in item:
        if item.get("type") != "service":
            yield _telegram(item)
    else:
        yield item


def tidy(cells: Cells) -> Cells:
    """Undo what an exporter of flat tables did to the id and the text."""
    if not isinstance(text := cells.get("text"), str):
        return cells
    if "status_id" in cells and "is_retweet" in cells:  # rtweet
        original = cells.get("retweet_text")
        if (
            as_flag(cells["is_retweet"])
            and isinstance(original, str)
            and original not in ("", "NA")
        ):
            text = original
        text = unescaped(_R_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text))
        replies = cells.get("reply_to_status_id") not in (None, "", "NA")
        id_ = str(cells["status_id"]).removeprefix("x")
        return {**cells, "status_id": id_, "text": text, "is_reply": replies}
    if "author.username" in cells and "referenced_tweets.retweeted.id" in cells:  # twarc-csv
        kinds = [
            kind for key, kind in _V2_KINDS.items() if cells.get(f"referenced_tweets.{key}.id")
        ]
        text = unescaped(text.replace("\\n", "\n"))
        return {**cells, "text": text, "post_type": kinds[0] if kinds else "post"}
    return cells


_V1_OBJECTS = ("user", "entities", "extended_tweet", "retweeted_status")


def _at(value: Any, *paths: str) -> Any:
    """What stands at the first of these dotted paths that leads somewhere."""
    for path in paths:
        found = value
        for key in path.split("."):
            found = found.get(key) if isinstance(found, Mapping) else None
        if found is not None:
            return found
    return None


def _objects(value: Any) -> list[Cells]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _kind(repost: object, quote: object, reply: object) -> str:
    return "repost" if repost else "quote" if quote else "reply" if reply else "post"


def _post(
    id_: Any, text: Any, author: Any, time: Any, language: Any, kind: str, link: Any
) -> Cells:
    return {
        "id": id_,
        "text": text,
        "author": author,
        "created_at": time,
        "lang": language,
        "post_type": kind,
        "url": link,
    }


def _tweet(id_: Any, text: Any, author: Any, fields: Any, kind: str) -> Cells:
    text = unescaped(text) if isinstance(text, str) else text
    link = f"https://x.com/{author or 'i'}/status/{id_}"
    return _post(id_, text, author, _at(fields, "created_at"), _at(fields, "lang"), kind, link)


def _v1(tweet: Cells) -> Cells:
    original = tweet.get("retweeted_status")
    text = _at(original or tweet, "extended_tweet.full_text", "full_text", "text")
    kind = _kind(original, tweet.get("quoted_status"), tweet.get("in_reply_to_status_id_str"))
    return _tweet(tweet["id_str"], text, _at(tweet, "user.screen_name"), tweet, kind)


def _is_v2(item: Cells) -> bool:
    marks = {"referenced_tweets", "edit_history_tweet_ids", "note_tweet", "__twarc"}
    return "text" in item and bool(marks & item.keys() or _at(item, "author.username"))


def _v2(tweet: Cells, users: Mapping[Any, Cells], tweets: Mapping[Any, Cells]) -> Cells:
    references = {str(r.get("type")): r for r in _objects(tweet.get("referenced_tweets"))}
    original = references.get("retweeted", {})
    text = _at(tweets.get(original.get("id"), original), "note_tweet.text", "text")
    author = _at(tweet.get("author") or users.get(tweet.get("author_id")), "username")
    kind = _kind(*(key in references for key in _V2_KINDS))
    return _tweet(
        tweet.get("id"), text or _at(tweet, "note_tweet.text", "text"), author, tweet, kind
    )


def _zeeschuimer(tweet: Any) -> Cells:
    original = _at(
        tweet, *(f"legacy.retweeted_status_result.result{end}" for end in (".tweet", ""))
    )
    paths = "note_tweet.note_tweet_results.result.text", "legacy.full_text"
    author = _at(_at(tweet, "core.user_results.result"), "core.screen_name", "legacy.screen_name")
    kind = _kind(
        original, tweet.get("quoted_status_result"), _at(tweet, "legacy.in_reply_to_status_id_str")
    )
    text = _at(original, *paths) or _at(tweet, *paths)
    return _tweet(tweet["rest_id"], text, author, tweet.get("legacy"), kind)


def _bluesky(item: Cells) -> Cells:
    post = _at(item, "post") or item
    uri, author = _at(post, "uri"), _at(post, "author.handle")
    reposter = _at(item, "reason.by")
    kind = _kind(reposter, _at(post, "record.embed.record"), _at(post, "record.reply"))
    link = (
        f"https://bsky.app/profile/{author}/post/{str(uri).rpartition('/')[2]}" if author else None
    )
    languages = _at(post, "record.langs")
    language = languages[0] if isinstance(languages, list) and languages else None
    text, time = _at(post, "record.text"), _at(post, "record.createdAt")
    return _post(uri, text, _at(reposter, "handle") or author, time, language, kind, link)


def _telegram(message: Cells) -> Cells:
    text = message.get("text")
    if isinstance(text, list):
        text = "".join(
            part if isinstance(part, str) else str(_at(part, "text") or "") for part in text
        )
    id_ = "/".join(str(part) for part in (message[CHAT], message.get("id")) if part is not None)
    kind = _kind("forwarded_from" in message, None, message.get("reply_to_message_id"))
    return _post(
        id_, text, message.get("from"), _at(message, "date_unixtime", "date"), None, kind, None
    )
