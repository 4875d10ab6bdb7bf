"""The interface that every language model stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from diplolens.errors import DiplolensError

CUT_OFF = "the reply was cut off"
NEEDS_ROOM = f"{CUT_OFF}, and was asked for again with room to think"
"""A backend's error for a request that it wants once more, with a larger allowance."""
CACHE_WRITE_RATE = 1.25
"""What OpenAI and Anthropic bill for a token that is written to a cache, against a plain one."""
_LOOKALIKES = str.maketrans("<>[]", "‹›()")


def escape_control_tokens(text: str) -> str:
    """Swap the brackets that control tokens are spelled with, so that no server can read one."""
    return text.translate(_LOOKALIKES)


@dataclass(frozen=True, slots=True)
class Query:
    """One post, and the statements about it that are each to be marked yes or no."""

    author: str | None
    text: str
    questions: tuple[str, ...]

    @property
    def heading(self) -> str:
        """How `post` begins, which is the same for all of an author's posts."""
        return escape_control_tokens(f"Post by {self.author}:" if self.author else "Post:")

    @property
    def post(self) -> str:
        return f'{self.heading} "{escape_control_tokens(self.text)}"'


TRIAL = Query(None, "The embassy is closed today.", ("Mentions an embassy", "Mentions football"))


class Solved(NamedTuple):
    query: Query
    answers: tuple[bool, ...]


@dataclass(frozen=True)
class Brief:
    """What every query of a run shares, and a backend can therefore cache."""

    instructions: str
    definitions: str
    """What each question is meant to find. Long, so a backend may leave it out."""
    demonstrations: tuple[Solved, ...]
    guidelines: str = ""
    """Where the codebook draws the line, with its worked examples. It goes with the definitions."""
    examples: str = ""
    """Posts that the user labelled. They go with the definitions too."""

    @property
    def hashed(self) -> list[object]:
        """The parts that every backend reads, as plain data for hashing."""
        return [self.instructions, [(q.post, q.questions, a) for q, a in self.demonstrations]]


@dataclass(frozen=True)
class Chat:
    """A request for words: the user's turns and the assistant's by turns, ending in the user's."""

    turns: tuple[str, ...]
    limit: int
    """The most tokens to write."""
    choices: tuple[str, ...] = ()
    """If there are any, the reply should be some of them with commas between, or "none"."""
    may_be_cut: bool = False
    """Whether a reply that is cut off at the limit is still of use, and so is stored."""

    @property
    def messages(self) -> list[dict[str, str]]:
        """The turns, made safe for a prompt."""
        return [
            {"role": "assistant" if n % 2 else "user", "content": escape_control_tokens(turn)}
            for n, turn in enumerate(self.turns)
        ]


@dataclass(frozen=True, slots=True)
class Reply:
    """To a query, `log_odds` for each question. To a chat, `text`. Or else an `error`."""

    log_odds: tuple[float | None, ...] = ()
    """Of yes against no. None where the model gave neither."""
    error: str | None = None
    prompt: tuple[str, ...] = ()
    """What the model was given, in pieces, so that a piece that recurs is stored once."""
    text: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0
    """Those of the input tokens that came from a cache."""
    output_tokens: int = 0
    requests: int = 1
    cache_write_tokens: int = 0
    """Those of the input tokens that were written to a cache, where that is billed."""


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    cached: float
    output: float
    cache_write: float | None = None
    """By default, 1.25 times `input`."""

    def of(self, reply: Reply) -> float:
        write = CACHE_WRITE_RATE * self.input if self.cache_write is None else self.cache_write
        fresh = reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens
        cache = reply.cached_tokens * self.cached + reply.cache_write_tokens * write
        return (fresh * self.input + cache + reply.output_tokens * self.output) / 1e6


FREE = Price(0, 0, 0)


class Backend(ABC):
    """Subclass this to plug in a model. Caching, tracing and cost limits are added around it."""

    name: str
    """Shown to the user."""
    batch_size: int = 1
    """How many queries one call of `ask` takes."""
    concurrency: int = 1
    """How many calls of `ask` may run at once."""
    price: Price | None = FREE
    """None if the model costs money, but it is not known how much."""
    reads_definitions: bool = True
    """If not, its stored answers outlast an edit of the labels' descriptions."""

    @property
    def identity(self) -> str:
        """Must change whenever the answers could: stored answers and calibrations hang on it."""
        return self.name

    @property
    def facts(self) -> Mapping[str, str]:
        """What the run file and `diplolens doctor` say about the model."""
        return {}

    @abstractmethod
    def ask(self, brief: Brief, queries: Sequence[Query]) -> Sequence[Reply]:
        """One reply for each query, in order. Raise only if no later query could succeed."""

    def write(self, chat: Chat) -> Reply:
        """Labelling never needs this. Explanations, paraphrases and the one-call systems do."""
        raise DiplolensError(f"{self.name} answers only yes or no: its backend has no `write`.")

    def prepare(self, brief: Brief) -> Sequence[Reply]:
        """Called once, first. Gives the replies to any trial queries, so that they are counted."""
        return ()

    def estimate(self, brief: Brief, query: Query) -> Reply:
        """The tokens that a query is likely to take, without asking it."""
        letters = len(query.post) + sum(map(len, query.questions))
        return Reply(input_tokens=round(letters / 3.8))

    def seconds(self, estimate: Reply) -> float:
        """What a query adds to a run's time: by default, that of a typical hosted model."""
        return (0.6 + estimate.output_tokens / 80) / self.concurrency

    def allowance(self, brief: Brief, query: Query) -> Reply:
        """The tokens to set aside for a query under a cost limit."""
        return self.estimate(brief, query)

    def allowance_to_prepare(self, brief: Brief) -> Reply:
        return Reply()

    def allowance_to_write(self, chat: Chat) -> Reply:
        letters = sum(len(turn.encode()) for turn in chat.turns)
        return Reply(input_tokens=letters // 2, output_tokens=chat.limit)

    def close(self) -> None:  # noqa: B027
        """Free what the model holds. A backend that the user passed in is theirs to close."""
