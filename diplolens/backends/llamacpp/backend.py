"""A local GGUF model, asked everything about a post in one decode."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from diplolens.backends.base import Backend, Brief, Chat, Query, Reply
from diplolens.backends.llamacpp.context import Context, Entry, has_gpu, in_a_row
from diplolens.backends.llamacpp.fingerprint import fingerprint
from diplolens.backends.llamacpp.prompt import answer_header, frame, line
from diplolens.backends.llamacpp.sharing import SharedModels
from diplolens.backends.llamacpp.writer import Writer
from diplolens.errors import DiplolensError

_YES, _NO = (" yes", " Yes", " YES"), (" no", " No", " NO")
_CORE_SPEED, _GPU_SPEED = 25, 2000
"""Tokens a second for a model of one gigabyte."""


class _Ask(NamedTuple):
    query: int
    post: list[int]
    question: list[int]


class LlamaCpp(Backend):
    reads_definitions = False

    def __init__(
        self,
        path: Path,
        *,
        threads: int,
        gpu_layers: int = -1,
        context: int | None = None,
        cache: Path | None = None,
    ) -> None:
        self.name, self._path, self._cache = path.name, path, cache
        self._threads, self._gpu_layers = threads, gpu_layers
        self._on_gpu = gpu_layers != 0 and has_gpu()
        # A CPU gains nothing from several posts a decode, as its cost is the number of tokens.
        self.batch_size = 8 if self._on_gpu else 1
        self._size = context or (4096 if self._on_gpu else 2048)
        self._loaded: _Loaded | None = None

    @cached_property
    def identity(self) -> str:
        return identity_of(self._path, self._cache)

    @property
    def file_size(self) -> float:
        return self._path.stat().st_size

    @property
    def facts(self) -> Mapping[str, str]:
        return {
            "runs on": "the GPU" if self._on_gpu else f"the CPU, {self._threads} threads",
            "answers from": "logits",
            "context": f"{self._size} tokens",
        }

    @property
    def context(self) -> Context:
        return self._model().context

    def _model(self) -> _Loaded:
        """Loaded on first use, as a run may find every answer already stored."""
        if (model := self._loaded) is None:
            key = self._path.resolve(), self.identity, self._size, self._threads, self._gpu_layers
            model = self._loaded = _MODELS.get(key, self._load)
        return model

    def _load(self) -> _Loaded:
        context = Context(
            self._path,
            size=self._size,
            # llama.cpp allows 256, and the context keeps one spare.
            sequences=255 if self._on_gpu else 64,
            threads=self._threads,
            gpu_layers=self._gpu_layers,
        )
        return _Loaded(context)

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        return self._model().ask(brief, queries)

    def write(self, chat: Chat) -> Reply:
        return self._model().write(chat)

    def seconds(self, estimate: Reply) -> float:
        """A rule of thumb: the time for a token grows with the size of the file."""
        speed = _GPU_SPEED if self._on_gpu else _CORE_SPEED * self._threads
        return estimate.input_tokens * self.file_size / 1e9 / speed

    def close(self) -> None:
        """The model stays in memory for later calls, until another is loaded."""
        model, self._loaded = self._loaded, None
        if model:
            _MODELS.keep(model)


def identity_of(path: Path, cache: Path | None) -> str:
    digest, template = fingerprint(path, cache)
    # Answers that were given without the header belong to another prompt.
    return f"gguf:{digest}" + (":answer-header" if template and answer_header(template) else "")


class _Loaded:
    """A model in memory, with what its cache holds. Backends and threads take turns at it."""

    def __init__(self, context: Context) -> None:
        self.context, self._lock = context, threading.Lock()
        self._primed: _Primed | Writer | None = None

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        with self._lock:
            if not isinstance(self._primed, _Primed) or self._primed.brief != brief:
                self._primed = None
                self._primed = _Primed(self.context, brief)
            return self._primed.ask(queries)

    def write(self, chat: Chat) -> Reply:
        with self._lock:
            if not isinstance(self._primed, Writer):
                self._primed = Writer(self.context)
            return self._primed.write(chat)


_MODELS = SharedModels[_Loaded]()


class _Primed:
    """A context whose cache holds one brief."""

    def __init__(self, context: Context, brief: Brief) -> None:
        self._context, self.brief = context, brief
        self._opening, self._closing = frame(brief, context)
        tokens = context.tokenize(self._opening, control=True)
        self._start, self._room = len(tokens), context.size - len(tokens)
        if self._room <= 0:
            raise DiplolensError(
                f"The instructions alone take {len(tokens)} tokens. Raise --context."
            )
        self._yes, self._no = self._spellings(_YES), self._spellings(_NO)
        self._headings: dict[tuple[int, ...], Any] = {}
        context.clear()
        context.decode(in_a_row(tokens, 0))
        if context.can_share:
            context.share()
        else:
            self._state = context.snapshot()

    def _spellings(self, words: Sequence[str]) -> list[int]:
        """The first token of each spelling, as it would follow a question."""
        before = len(self._context.tokenize(line("x")))
        return list({self._context.tokenize(line("x") + word)[before] for word in words})

    def ask(self, queries: Sequence[Query]) -> list[Reply]:
        tokenize = self._context.tokenize
        closing = tokenize(self._closing, control=True)
        asks = []
        for index, query in enumerate(queries):
            post = tokenize(query.post) + closing
            asks.append([_Ask(index, post, tokenize(line(q))) for q in query.questions])
        fits = [all(len(a.post) + len(a.question) <= self._room for a in own) for own in asks]
        wanted = [ask for own in asks for ask in own if fits[ask.query]]
        if self._context.can_share:
            scores = self._together(wanted, tokenize(queries[0].heading))
        else:
            scores = self._in_turn(wanted)
        return [
            Reply(
                log_odds=tuple([next(scores) for _ in own]),
                prompt=(
                    self._opening,
                    query.post,
                    self._closing,
                    "\n".join(map(line, query.questions)),
                ),
                input_tokens=self._start + len(own[0].post) + sum(len(a.question) for a in own),
                cached_tokens=self._start,
            )
            if fit
            else Reply(
                error=f"too long for a context of {self._context.size} tokens: raise --context"
            )
            for query, own, fit in zip(queries, asks, fits, strict=True)
        ]

    def _together(self, asks: list[_Ask], heading: list[int]) -> Iterator[float]:
        self._context.forget_from(self._start)
        skip = len(heading) if all(ask.post[: len(heading)] == heading for ask in asks) else 0
        if skip:
            self._put_heading(tuple(heading))
        for group in self._groups(asks):
            entries, last = _tree([a.post[skip:] + a.question for a in group], self._start + skip)
            self._context.forget_from(self._start + skip)
            self._context.decode(_padded(entries)[: self._room - skip])
            yield from [self._log_odds(index) for index in last]

    def _put_heading(self, heading: tuple[int, ...]) -> None:
        """The words that name the author are read once for each author."""
        if heading not in self._headings:
            self._context.decode(in_a_row(heading, self._start))
            self._headings[heading] = self._context.copy_from(self._start)
            self._context.forget_from(self._start)
        self._context.paste(self._headings[heading])

    def _groups(self, asks: list[_Ask]) -> Iterator[list[_Ask]]:
        """As many questions to a decode as the context has room and sequences for."""
        group: list[_Ask] = []
        used = 0
        for ask in asks:
            shares_post = bool(group) and group[-1].query == ask.query
            used += len(ask.question) + (0 if shares_post else len(ask.post))
            if used > self._room or len(group) == self._context.sequences:
                yield group
                group, used = [], len(ask.post) + len(ask.question)
            group.append(ask)
        if group:
            yield group

    def _in_turn(self, asks: list[_Ask]) -> Iterator[float]:
        """A recurrent state cannot fork, so it is saved after the post and put back each time."""
        query, after_post = None, None
        for ask in asks:
            if ask.query != query:
                self._context.restore(self._state)
                self._context.decode(in_a_row(ask.post, self._start))
                query, after_post = ask.query, self._context.snapshot()
            self._context.restore(after_post)
            self._context.decode(in_a_row(ask.question, self._start + len(ask.post)))
            yield self._log_odds(len(ask.question) - 1)

    def _log_odds(self, index: int) -> float:
        yes, no = (
            np.logaddexp.reduce(self._context.logits(index, t)) for t in (self._yes, self._no)
        )
        return float(yes - no)


def _padded(entries: list[Entry]) -> list[Entry]:
    """The CPU kernels take four tokens at once, and each one left over costs nearly as much."""
    token, position, sequences, _ = entries[-1]
    more = range(1, 1 + -len(entries) % 4)
    return entries + [Entry(token, position + n, sequences, False) for n in more]


def _tree(sequences: list[list[int]], start: int) -> tuple[list[Entry], list[int]]:
    """Lay sequences out so that a shared beginning is read once. Also gives where each ends."""
    entries: list[Entry] = []
    last = [0] * len(sequences)
    branches = [(0, list(range(len(sequences))))]
    while branches:
        depth, members = branches.pop()
        by_token = defaultdict(list)
        for member in members:
            by_token[sequences[member][depth]].append(member)
        for token, sharing in by_token.items():
            going_on = [member for member in sharing if len(sequences[member]) > depth + 1]
            for member in sharing:
                last[member] = len(entries)
            entries.append(Entry(token, start + depth, sharing, len(going_on) < len(sharing)))
            if going_on:
                branches.append((depth + 1, going_on))
    return entries, last
