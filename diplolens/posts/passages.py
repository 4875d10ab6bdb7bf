"""Splitting a document into passages of about a post's length, which are judged alone."""

import re
from itertools import pairwise

from diplolens.posts.post import Post
from diplolens.posts.text import Span, clauses, length, plain

_LONGEST_POST = 800
"""A longer text is treated as a document."""
_LONGEST_PASSAGE = 400
_SHORTEST_SENTENCE = 50
_END = r"""[.!?…。！？؟]["”»’)」]?"""
_SENTENCE_END = re.compile(rf"{_END}$")
_PARAGRAPH_BREAK = re.compile(r"""\n[^\S\n]*\n|(?<=[.!?…。！？؟:"”»])[^\S\n]{0,9}\n""")
"""A line that stops in the middle of a sentence was only wrapped."""


def is_document(post: Post) -> bool:
    if post.kind == "document":
        return True
    return len(post.text) > _LONGEST_POST // 3 and length(plain(post.text)) > _LONGEST_POST


def document_passages(text: str) -> list[tuple[int, int]]:
    """The start and end of each: a short paragraph, or a sentence of a long one."""
    breaks = (match.end() for match in _PARAGRAPH_BREAK.finditer(text))
    found = []
    for start, end in pairwise([0, *breaks, len(text)]):
        found += [(start + first, start + last) for first, last in _paragraph(text[start:end])]
    return found


def _paragraph(text: str) -> list[tuple[int, int]]:
    parts = clauses(text)
    if length(plain(text)) <= _LONGEST_PASSAGE:
        return [(parts[0].start, parts[-1].end)] if parts else []
    groups, size = list[list[Span]](), 0
    for clause in parts:
        ended = groups and _SENTENCE_END.search(groups[-1][-1].plain) and size >= _SHORTEST_SENTENCE
        if not groups or ended or size + length(clause.plain) > _LONGEST_POST:
            groups.append([])
            size = 0
        groups[-1].append(clause)
        size += length(clause.plain)
    return [(group[0].start, group[-1].end) for group in groups]
