"""The options of the fine-tuned systems. The defaults are those of the published ones."""

from dataclasses import dataclass, field
from typing import Literal

Variant = Literal["plain", "context", "translated", "filtered", "filtered-context"]


@dataclass(frozen=True)
class EncoderRecipe:
    """The official baseline. Every combination of batch size, decay and rate is tried."""

    encoder: str = "FacebookAI/xlm-roberta-large"
    epochs: int = 5
    batch_sizes: tuple[int, ...] = (16, 32)
    decays: tuple[float, ...] = (0.01, 0.1)
    rates: tuple[float, ...] = (1e-5, 3e-5, 5e-5)
    tokens: int = 256
    paraphrases: int = 0
    """How many posts with the rarest labels the LLM rewrites, as more training posts."""
    columns: tuple[str, ...] = ()
    """The user's columns that go in as the second segment."""
    features: bool = False
    """Whether n-gram and style features are joined to the encoder's."""
    seed: int = 0


@dataclass(frozen=True)
class PropaLTLRecipe:
    """Each mapping names a hub model for each language. "llm" is the configured LLM."""

    encoders: dict[str, str] = field(
        default_factory=lambda: {
            "en": "vinai/bertweet-base",
            "es": "pysentimiento/robertuito-base-uncased",
        }
    )
    emotions: dict[str, str] = field(
        default_factory=lambda: {
            "en": "finiteautomata/bertweet-base-emotion-analysis",
            "es": "pysentimiento/robertuito-emotion-analysis",
        }
    )
    translators: dict[str, str] = field(
        default_factory=lambda: {
            "en": "Helsinki-NLP/opus-mt-es-en",
            "es": "Helsinki-NLP/opus-mt-en-es",
        }
    )
    """By the language that they translate into."""
    translations: int | None = None
    """The most posts to translate into each language."""
    epochs: int = 3
    batch_size: int = 32
    rate: float = 2e-5
    tokens: int = 250
    seeds: int = 5
    keep: Variant = "filtered"
    """The run whose model is saved for labelling."""
