"""How a post becomes the encoder's input, the same in training and in labelling."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from diplolens.posts.text import lowercase_shouting
from diplolens.screener.tokenizer_files import load_tokenizer

WINDOW_TOKENS = 160


def context(actor_name: str | None, kind: str | None) -> str:
    """The words put before the text: who speaks, and whether it is a repost, reply or quote."""
    return " ".join(filter(None, [actor_name, kind])) + ":"


@dataclass(frozen=True, slots=True)
class Window:
    ids: list[int]
    """The opening token, the context, a stretch of the text, and the closing token."""
    starts: list[int]
    """Where each token of that stretch starts in the text."""

    @property
    def body(self) -> slice:
        return slice(len(self.ids) - 1 - len(self.starts), len(self.ids) - 1)


class WindowTokenizer:
    def __init__(self, path: Path) -> None:
        self._tokenizer = load_tokenizer(path)
        self._context_ids = lru_cache(256)(lambda context: self._tokenizer.encode(context).ids)

    def windows(self, context: str, text: str) -> list[Window]:
        """Cover the whole text with windows of even length."""
        *opening, closing = self._context_ids(context)
        encoding = self._tokenizer.encode(lowercase_shouting(text), add_special_tokens=False)
        # A token's offsets take in the space before it, so its last character places it.
        ids, starts = encoding.ids, [max(start, end - 1) for start, end in encoding.offsets]
        count = max(1, -(-len(ids) // WINDOW_TOKENS))
        cuts = [len(ids) * part // count for part in range(count + 1)]
        return [Window([*opening, *ids[a:b], closing], starts[a:b]) for a, b in pairwise(cuts)]
