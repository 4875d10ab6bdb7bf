"""A thin, typed layer over llama.cpp's C interface."""

import ctypes
import weakref
from collections import deque
from collections.abc import Generator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as lib
import numpy as np

from diplolens.errors import DiplolensError
from diplolens.signals.maths import Floats

_ERROR_LEVELS = (3, 4)
_errors: deque[str] = deque(maxlen=3)


@lib.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    if level in _ERROR_LEVELS:
        _errors.append(text.decode(errors="replace").strip())


def _failure(what: str) -> DiplolensError:
    return DiplolensError(f"llama.cpp could not {what}: {'; '.join(_errors)}")


def has_gpu() -> bool:
    lib.llama_log_set(_log, ctypes.c_void_p(0))
    lib.llama_backend_init()
    return bool(lib.llama_supports_gpu_offload())


def stored_template(path: Path) -> str | None:
    """A file's chat template, read without loading its weights."""
    model = _load(path, vocab_only=True)
    try:
        return _template(model)
    finally:
        lib.llama_model_free(model)


def _load(path: Path, *, gpu_layers: int = 0, vocab_only: bool = False) -> Any:
    _errors.clear()
    loading = lib.llama_model_default_params()
    loading.n_gpu_layers = gpu_layers if has_gpu() else 0
    loading.vocab_only = vocab_only
    # The CPU kernels repack the weights, so mapping the file too would count them twice.
    loading.load_mode = lib.LLAMA_LOAD_MODE_NONE
    if not (model := lib.llama_model_load_from_file(bytes(path), loading)):
        raise _failure(f"load {path}")
    return model


def _template(model: Any) -> str | None:
    template = lib.llama_model_chat_template(model, None)
    return template.decode() if template else None


class Entry(NamedTuple):
    """One token of a decode."""

    token: int
    position: int
    sequences: Sequence[int]
    wants_logits: bool


def in_a_row(tokens: Sequence[int], start: int) -> list[Entry]:
    return [Entry(t, start + i, [0], i == len(tokens) - 1) for i, t in enumerate(tokens)]


class Context:
    """A loaded model with its cache. Not safe for two threads at once."""

    def __init__(
        self, path: Path, *, size: int, sequences: int, threads: int, gpu_layers: int
    ) -> None:
        self._model = _load(path, gpu_layers=gpu_layers)
        self.can_share = not (
            lib.llama_model_is_recurrent(self._model) or lib.llama_model_is_hybrid(self._model)
        )
        self.size, self.sequences = size, sequences if self.can_share else 1
        self._spare = self.sequences
        running = lib.llama_context_default_params()
        # llama.cpp aborts the process if a batch has fewer tokens than there are sequences.
        running.n_ctx = running.n_batch = max(size, self.sequences + 1)
        running.n_seq_max = self.sequences + self.can_share
        running.n_threads = running.n_threads_batch = threads
        running.kv_unified = running.swa_full = True
        self._context: Any = lib.llama_init_from_model(self._model, running)
        if not self._context:
            lib.llama_model_free(self._model)
            raise _failure(f"make a context of {size} tokens")
        self._vocab: Any = lib.llama_model_get_vocab(self._model)
        self._memory: Any = lib.llama_get_memory(self._context)
        self._batch = lib.llama_batch_init(size, 0, self.sequences)
        self.close = weakref.finalize(self, _free, self._batch, self._context, self._model)

    @property
    def chat_template(self) -> str | None:
        return _template(self._model)

    @property
    def bos_and_eos(self) -> tuple[str, str]:
        tokens = lib.llama_vocab_bos(self._vocab), lib.llama_vocab_eos(self._vocab)
        bos, eos = (
            lib.llama_vocab_get_text(self._vocab, t).decode() if t >= 0 else "" for t in tokens
        )
        return bos, eos

    @property
    def needs_bos(self) -> bool:
        return bool(lib.llama_vocab_get_add_bos(self._vocab))

    def tokenize(self, text: str, *, control: bool = False) -> list[int]:
        """Only with `control` can the text spell a control token."""
        data = text.encode()
        tokens = (lib.llama_token * (3 * len(data) + 8))()
        length = lib.llama_tokenize(
            self._vocab, data, len(data), tokens, len(tokens), False, control
        )
        return list(tokens[:length])

    def decode(self, entries: Sequence[Entry]) -> None:
        batch = self._batch
        batch.n_tokens = len(entries)
        for index, entry in enumerate(entries):
            batch.token[index], batch.pos[index] = entry.token, entry.position
            batch.n_seq_id[index], batch.logits[index] = len(entry.sequences), entry.wants_logits
            ids = batch.seq_id[index]
            for slot, sequence in enumerate(entry.sequences):
                ids[slot] = sequence
        if lib.llama_decode(self._context, batch):
            raise _failure(f"decode {len(entries)} tokens")

    def logits(self, index: int, tokens: Sequence[int]) -> Floats:
        row = lib.llama_get_logits_ith(self._context, index)
        return np.array([row[token] for token in tokens])

    def continuation(self, start: int, grammar: str | None) -> Generator[bytes]:
        """The likeliest next token, again and again, until the model ends its turn."""
        sampler = lib.llama_sampler_chain_init(lib.llama_sampler_chain_default_params())
        if grammar:
            rules = lib.llama_sampler_init_grammar(self._vocab, grammar.encode(), b"root")
            lib.llama_sampler_chain_add(sampler, rules)
        lib.llama_sampler_chain_add(sampler, lib.llama_sampler_init_greedy())
        piece = ctypes.create_string_buffer(256)
        try:
            for position in count(start):
                token = lib.llama_sampler_sample(sampler, self._context, -1)
                if lib.llama_vocab_is_eog(self._vocab, token):
                    return
                size = lib.llama_token_to_piece(self._vocab, token, piece, len(piece), 0, False)
                yield piece.raw[:size]
                self.decode(in_a_row([token], position))
        finally:
            lib.llama_sampler_free(sampler)

    def clear(self) -> None:
        lib.llama_memory_clear(self._memory, True)

    def share(self, source: int = 0) -> None:
        """Let every sequence have what this one holds."""
        for sequence in range(self.sequences):
            lib.llama_memory_seq_cp(self._memory, source, sequence, -1, -1)

    def forget_from(self, position: int) -> None:
        lib.llama_memory_seq_rm(self._memory, -1, position, -1)

    def copy_from(self, position: int) -> Any:
        """The end of sequence 0, to be pasted at the same position."""
        lib.llama_memory_seq_cp(self._memory, 0, self._spare, position, -1)
        state = self.snapshot(self._spare)
        lib.llama_memory_seq_rm(self._memory, self._spare, -1, -1)
        return state

    def paste(self, state: Any) -> None:
        self.restore(state, self._spare)
        self.share(self._spare)

    def snapshot(self, sequence: int = 0) -> Any:
        state = (ctypes.c_uint8 * lib.llama_state_seq_get_size(self._context, sequence))()
        lib.llama_state_seq_get_data(self._context, state, len(state), sequence)
        return state

    def restore(self, state: Any, sequence: int = 0) -> None:
        if not lib.llama_state_seq_set_data(self._context, state, len(state), sequence):
            raise _failure("restore its cache")


def _free(batch: Any, context: Any, model: Any) -> None:
    lib.llama_batch_free(batch)
    lib.llama_free(context)
    lib.llama_model_free(model)
