"""Sharing loaded models between calls and threads, as loading one takes seconds and gigabytes."""

import threading
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary


class SharedModels[Model]:
    """A model is freed when nothing refers to it, so one that is in use never is."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded = WeakValueDictionary[Hashable, Model]()
        self._kept: set[Model] = set()

    def get(self, key: Hashable, load: Callable[[], Model]) -> Model:
        """The model with this key. Before one is loaded, those that are not in use are freed."""
        with self._lock:
            if (model := self._loaded.get(key)) is None:
                self._kept.clear()
                model = self._loaded[key] = load()
            return model

    def keep(self, model: Model) -> None:
        """Hold a model that its user is done with, until another is loaded."""
        self._kept.add(model)
