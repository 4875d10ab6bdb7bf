"""A model of the hub that is fetched only when a question is first put to it."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cached_property
from pathlib import Path
from typing import Any

from diplolens.backends.base import Brief, Chat, Query, Reply
from diplolens.backends.llamacpp.backend import LlamaCpp, identity_of
from diplolens.backends.llamacpp.gguf_files import HubModel
from diplolens.errors import DiplolensError


class DeferredLlamaCpp(LlamaCpp):
    """Unless the model's conversion is a known one, this serves only for estimates."""

    def __init__(self, model: HubModel, progress: bool, **options: Any) -> None:
        super().__init__(Path(model.name), **options)
        self._hub_model, self._progress = model, progress
        self._first = threading.Lock()
        self._fetched, self._closed = Future[Path](), Future[Path]()

    @cached_property
    def identity(self) -> str:
        return known.identity if (known := self._hub_model.known) else f"hf:{self.name}"

    @property
    def file_size(self) -> float:
        return self._hub_model.size

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        self._await_file()
        return super().ask(brief, queries)

    def write(self, chat: Chat) -> Reply:
        self._await_file()
        return super().write(chat)

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_exception(DiplolensError(f"Stopped while {self.name} was fetched."))
        super().close()

    def _await_file(self) -> None:
        # Ctrl-C reaches only the main thread, which then closes this. It cannot stop a download
        # in another thread, so that one is a daemon, which the process does not wait for.
        if self._first.acquire(blocking=False):
            threading.Thread(target=self._fetch, daemon=True).start()
        wait([self._fetched, self._closed], return_when=FIRST_COMPLETED)
        self._path = (self._fetched if self._fetched.done() else self._closed).result()

    def _fetch(self) -> None:
        try:
            path = self._hub_model.fetch(progress=self._progress)
            if identity_of(path, self._cache) != self.identity:
                raise DiplolensError(
                    f"{path} is not the file that was expected, so it was asked nothing. Delete "
                    "it to fetch it again, or run the same command to use it as another model."
                )
            self._fetched.set_result(path)
        except BaseException as error:
            self._fetched.set_exception(error)
