"""The posts in a JSON object that may be a page of them, as an API returns it."""

from collections.abc import Mapping, Sequence
from typing import Any

from diplolens.posts.readers.columns import fields_named
from diplolens.posts.readers.paths import DottedPath
from diplolens.posts.readers.record import Layout

Cells = Mapping[str, Any]
POST_LISTS = ("dataset", "posts", "tweets", "statuses", "feed", "orderedItems")
"""Keys that always hold a list of posts."""
_LISTS = [
    DottedPath(key, tuple(keys))
    for path in (
        *POST_LISTS,
        *("data", "messages", "items", "results", "records"),
        *("data.children", "data.videos", "hits.hits", "response.items", "result.posts"),
    )
    for key, *keys in [path.split(".")]
]
_WITHOUT_POSTS = {"errors", "meta", "includes", "__twarc"}
_REFERENCES = ("referenced_tweets", "referenced_posts")


def posts_in(item: Cells, layout: Layout) -> Sequence[Cells]:
    """The object itself if it is a post, and otherwise the posts that it lists."""
    if "text" in item:
        return [item]
    if item and item.keys() <= _WITHOUT_POSTS:
        return []
    includes = item.get("includes")
    if isinstance(includes, dict) and isinstance(item.get("data"), dict):
        return [{"data": _with_includes([item["data"]], includes)[0]}]
    if (listed := _list_in(item, layout)) is None:
        return [item]
    posts = _objects(listed)
    if isinstance(includes, dict):
        return _with_includes(posts, includes)
    return [in_chat(post, item.get("id")) for post in posts] if "messages" in item else posts


def in_chat(message: Any, chat: Any) -> Any:
    """A message of a Telegram export, with the id of the chat that lists it."""
    known = isinstance(message, dict) and chat is not None
    return {**message, "exported_chat": {"id": chat}} if known else message


def _list_in(item: Cells, layout: Layout) -> list[Any] | None:
    """The list of posts: the one under a usual key, or else the only one with texts."""
    fields = fields_named(tuple(item), layout)
    # A page may have a `message` of its own, but not with an id, an author or a time.
    if "text" in fields and (len(fields) > 1 or layout.text_column):
        return None
    for path in _LISTS:
        if path.column in item and isinstance(found := path.get(item), list):
            return found
    if fields - {"account"} or "data" in item:
        return None
    lists = [
        posts
        for posts in map(_objects, item.values())
        if posts and "text" in fields_named(tuple(posts[0]), layout)
    ]
    return lists[0] if len(lists) == 1 else None


def _objects(value: Any) -> list[Cells]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _with_includes(posts: list[Cells], includes: Cells) -> list[Cells]:
    """X's posts with their authors and referenced posts put in, which a page lists apart."""
    users, originals = (
        {str(entry.get("id")): entry for key in keys for entry in _objects(includes.get(key))}
        for keys in (["users"], ["tweets", "posts"])
    )
    return [
        {
            "author": users.get(str(post.get("author_id"))),
            **post,
            _REFERENCES[0]: [
                {**originals.get(str(reference.get("id")), {}), **reference}
                for key in _REFERENCES
                for reference in _objects(post.get(key))
            ],
        }
        for post in posts
    ]
