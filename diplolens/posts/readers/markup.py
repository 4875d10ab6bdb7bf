"""Plain text from the markup and escapes in which exporters write a post."""

import re
from collections.abc import Callable
from typing import Any

from diplolens.posts.text import unescaped

_REPOST = re.compile(r"RT @[\w.@-]+:?\s")
_R_ESCAPE = re.compile(r"<U\+(00(?:0[0-9A-F]|10)[0-9A-F]{4}|[0-9A-F]{4})>")
_BLOCKS = "p|div|h1|h2|h3|h4|h5|h6|ul|ol|li|blockquote|pre|article|section|table|tr|td|th|br"
_WRAPPED = re.compile(rf"\s*<(?:{_BLOCKS}|html|!doctype)[\s>].*>\s*", re.DOTALL | re.IGNORECASE)
_BREAK_OR_LINK = re.compile(r"""<br\s?/?>|</p>|<a\s[^<>]*href=["']?(?:http|/)""", re.IGNORECASE)
_OTHER_TAG = re.compile(rf"<(?!(?:{_BLOCKS}|a|span|b|i|u|em|strong)\b)[a-z]", re.IGNORECASE)
_MOST_TAGS = 20_000
"""The parser's time grows with the square of the nesting."""
_LINK_END = "\u200b"
_INLINE_KEYS = ("text", "texts")
_UNREAD_KEYS = ("old_text", "buttons", "photos", "documents")


def starts_as_repost(text: Any) -> bool:
    return isinstance(text, str) and bool(_REPOST.match(text))


def is_html(text: str) -> bool:
    """Whether the text is written in HTML. A post that only mentions a tag is not."""
    return "<" in text and bool(
        _WRAPPED.fullmatch(text) or (_BREAK_OR_LINK.search(text) and not _OTHER_TAG.search(text))
    )


def from_html(html: str) -> str:
    """The text that a browser would show, with a line for each paragraph and links in full."""
    from selectolax.lexbor import LexborHTMLParser

    if html.count("<") > _MOST_TAGS:
        return html
    tree = LexborHTMLParser(html)
    tree.strip_tags(["head", "script", "style"])
    for link in tree.css("a"):
        shown, address = link.text().rstrip("…."), link.attributes.get("href") or ""
        if "." in shown and not shown.startswith("@") and shown in address:
            link.replace_with(f" {address}{_LINK_END}")
        else:
            link.insert_after(_LINK_END)
    for block in tree.css(_BLOCKS.replace("|", ",")):
        block.insert_before("\n")
        block.insert_after("\n")
    # A word that follows a link directly would be read as part of its address or handle.
    text = re.sub(rf"{_LINK_END}(?=\w)", " ", tree.text()).replace(_LINK_END, "")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def from_telegram(node: Any) -> str:
    """The text of a string, a list of formatted parts, or a rich message's tree of blocks."""
    if isinstance(node, list):
        return "".join(map(from_telegram, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    parts = []
    for key, child in node.items():
        if key in _INLINE_KEYS or (isinstance(child, list) and node.get("type") == "concat"):
            parts.append(from_telegram(child))
        elif isinstance(child, dict | list) and key not in _UNREAD_KEYS:
            parts += map(from_telegram, child if isinstance(child, list) else [child])
    return "\n".join(filter(None, parts))


def _of_strings(decode: Callable[[str], str]) -> Callable[[Any], Any]:
    return lambda text: decode(text) if isinstance(text, str) else text


DECODERS: dict[str, Callable[[Any], Any]] = {
    "entities": _of_strings(unescaped),
    "html": _of_strings(from_html),
    "line breaks": _of_strings(lambda text: text.replace("\\n", "\n")),
    "r": _of_strings(lambda text: _R_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)),
    "telegram": from_telegram,
}
"""By the names that platforms.yaml uses."""
