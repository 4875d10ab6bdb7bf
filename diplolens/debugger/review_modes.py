"""The three ways of reviewing a post: with the model's labels, blind, and settling."""

from abc import ABC, abstractmethod
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text

from diplolens.debugger import views
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.results import Result
from diplolens.runs.store.reviews import Code, Kind, combine, disputes, settlements

UNDECIDED = "?"


class Mode(ABC):
    kind: ClassVar[Kind]
    may_skip: ClassVar[bool] = True

    def __init__(self, catalogue: Catalogue, coder: str, title: str) -> None:
        self.catalogue, self.coder, self.title = catalogue, coder, title

    def _codes(self, entry: Entry) -> list[Code]:
        return self.catalogue.run.reviews.codes.get(entry.post, [])

    @abstractmethod
    def is_done(self, entry: Entry) -> bool: ...

    @abstractmethod
    def start(self, entry: Entry) -> dict[str, str]:
        """The labels to decide, each with the decision that is shown at first."""

    def post(self, result: Result) -> list[RenderableType]:
        return [views.heading(result), views.text(result["text"])]

    def beside(self, entry: Entry, result: Result, label: str, now: str) -> tuple[Text, Text]:
        """What stands before a label's name, and after it."""
        return Text(), Text()


class Assisted(Mode):
    kind = "assisted"

    def is_done(self, entry: Entry) -> bool:
        return self.catalogue.is_reviewed(entry)

    def start(self, entry: Entry) -> dict[str, str]:
        own = combine(code for code in self._codes(entry) if code.coder == self.coder)
        marks = own.over(self.catalogue.final(entry)[0], entry.applying)[0]
        return {label: marks.decision(label) for label in entry.applying}

    def post(self, result: Result) -> list[RenderableType]:
        return [views.heading(result), views.marked(result), views.chips(result)]

    def beside(self, entry: Entry, result: Result, label: str, now: str) -> tuple[Text, Text]:
        model, chance = entry.model.decision(label), result["probabilities"][label]
        return Text(f"{chance:.2f}  ", "dim"), Text(f"  (was {model})" * (now != model), "yellow")


class Blind(Mode):
    """Nothing of the model's is shown, and nothing of another coder's."""

    kind, may_skip = "blind", False

    def _own(self, entry: Entry) -> list[Code]:
        return [c for c in self._codes(entry) if (c.coder, c.kind) == (self.coder, self.kind)]

    def is_done(self, entry: Entry) -> bool:
        return combine(self._own(entry)).over(entry.model, entry.applying)[1] != "partial"

    def start(self, entry: Entry) -> dict[str, str]:
        marks = combine(self._own(entry)).marks
        return {label: marks.decision(label) for label in entry.applying}


class Settling(Mode):
    """The coders' codes are shown. The model's are not, as the outcome corrects its shares."""

    kind = "settled"

    def is_done(self, entry: Entry) -> bool:
        return disputes(self._codes(entry)).keys() <= settlements(self._codes(entry)).keys()

    def start(self, entry: Entry) -> dict[str, str]:
        codes = self._codes(entry)
        marks, decided = combine(code for code in codes if code.kind != "assisted")
        return {x: marks.decision(x) if x in decided else UNDECIDED for x in disputes(codes)}

    def beside(self, entry: Entry, result: Result, label: str, now: str) -> tuple[Text, Text]:
        votes = views.votes(disputes(self._codes(entry))[label])
        return views.text(f"{votes}  ", "yellow"), Text()
