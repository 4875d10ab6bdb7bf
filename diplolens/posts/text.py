"""What models read of a post, and the clauses that can be quoted from it."""

import re
import textwrap
from typing import NamedTuple

LINK = r"https?://\S+"
_LINK = re.compile(LINK)
_WIDE_STOPS = "。！？；：，"
_BREAK = re.compile(
    rf"""{LINK} | \n | (?<=[^\w\s])(?:
    (?<=[.!?…;:,،؛؟])(?<!&amp;)(?<!&lt;)(?<!&gt;)(?<!\b[A-Z]\.)(?<!\b[A-Z][A-Za-z]\.)\s+
    | (?<=[.!?…]["”»’)])\s+ | (?<=\s[-–—|])\s+ | (?<=[{_WIDE_STOPS}])(?![{_WIDE_STOPS}”」]))""",
    re.VERBOSE,
)
IDEOGRAPH = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"{LINK}|[{IDEOGRAPH}]{{1,2}}|(?:[^h\s{IDEOGRAPH}]+|(?!https?://\S)h)++")
"""Chinese and Japanese have no spaces, so two characters count as a word."""
_IDEOGRAPHS = re.compile(f"[{IDEOGRAPH}]")
_HASHTAG = re.compile(r"(?<!\w)#(\w+)")
_WORD_JOINT = re.compile(r"(?<=[a-záéíóúñ])(?=[A-ZÁÉÍÓÚÑ])|_")
_ESCAPE = re.compile("&(amp|lt|gt);")
_ESCAPED = {"amp": "&", "lt": "<", "gt": ">"}
_FEWEST_CAPITALS = 8
_PASSAGE_BYTES = 1200
"""No token is shorter than a byte, so a passage fits the default context in any script."""
_SHORTEST_CLAUSE_WORDS = 4
_LONGEST_CLAUSE = re.compile(r"\S+(?:\s+\S+){0,39}")


class Span(NamedTuple):
    """A clause or a word."""

    start: int
    end: int
    """`start` and `end` index the post as it was given."""
    plain: str


def unescaped(text: str) -> str:
    """Undo X's escaping. A full HTML decoder would also eat the `&copy` in a link."""
    return _ESCAPE.sub(lambda match: _ESCAPED[match[1]], text)


def plain(text: str) -> str:
    """Drop links and spell hashtags as words: both cost many tokens and say little."""
    # It is called for single words too, and few of those need any of the slower steps.
    if "://" in text:
        text = _LINK.sub(" ", text)
    if "&" in text:
        text = unescaped(text)
    if "#" in text:
        text = _HASHTAG.sub(lambda match: _WORD_JOINT.sub(" ", match[1]), text)
    return " ".join(text.split())


def clauses(text: str) -> list[Span]:
    """The post's clauses, in order. Together they have all of `plain(text)`."""
    edges = [0, *(edge for match in _BREAK.finditer(text) for edge in match.span()), len(text)]
    spans: list[tuple[int, int]] = []
    open_ended = False
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for piece in _LONGEST_CLAUSE.finditer(text, start, end):
            if not plain(piece[0]):
                continue
            # A few words are no quote on their own, so they join what follows.
            first = spans.pop()[0] if open_ended else piece.start()
            spans.append((first, piece.end()))
            open_ended = len(_WORD.findall(text, first, piece.end())) < _SHORTEST_CLAUSE_WORDS
    return [Span(start, end, plain(text[start:end])) for start, end in spans]


def length(text: str) -> int:
    """In letters. A Chinese or Japanese character says as much as about three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_IDEOGRAPHS.findall(text))


def words(text: str) -> list[Span]:
    """The post's words, in order, without its links."""
    return [
        Span(match.start(), match.end(), read)
        for match in _WORD.finditer(text)
        if (read := word if (word := match[0]).isalnum() else plain(word))
    ]


def passages(text: str, most_bytes: int = _PASSAGE_BYTES) -> list[str]:
    """What the LLM reads: the plain text in pieces of bounded size, cut between clauses."""
    whole = lowercase_shouting(plain(text))
    if len(whole.encode()) <= most_bytes:
        return [whole]
    pieces = [""]
    for clause in clauses(text):
        fits = len(clause.plain.encode()) <= most_bytes
        for part in [clause.plain] if fits else textwrap.wrap(clause.plain, most_bytes // 4):
            if len(f"{pieces[-1]} {part}".encode()) > most_bytes:
                pieces.append("")
            pieces[-1] = f"{pieces[-1]} {part}".lstrip()
    return [lowercase_shouting(piece) for piece in pieces if piece]


def lowercase_shouting(text: str) -> str:
    """A text in capitals takes a model twice the tokens, and is understood less well."""
    capitals = sum(map(str.isupper, text))
    shouted = capitals >= _FEWEST_CAPITALS and capitals > 2 * sum(map(str.islower, text))
    return text.capitalize() if shouted else text
