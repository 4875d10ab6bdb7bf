"""The models that prepare a baseline's input: paraphrases, translations and emotions."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import torch
import transformers

from diplolens.backends.base import Chat, Query
from diplolens.backends.dispatch import Budget, CallLog, Dispatcher
from diplolens.baselines.classifier import longest_input
from diplolens.baselines.manifest import LLM
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.models import open_model
from diplolens.screener.training.directory import TrainingDirectory
from diplolens.screener.training.examples import Example
from diplolens.screener.training.trainer import DEVICE, pretrained
from diplolens.settings import Settings
from diplolens.terminal import in_chunks

_log = logging.getLogger(__name__)
LANGUAGES = {"en": "English", "es": "Spanish"}
_EMOTIONS = ("joy", "sadness", "anger", "fear", "surprise", "disgust")
_CHUNK = 16
_SHOWN = {
    "en": "Our neighbours keep spreading lies about us, but nobody believes them.",
    "es": "Nuestros vecinos siguen difundiendo mentiras sobre nosotros, pero nadie les cree.",
}
_REWORDED = {
    "en": "No one believes the falsehoods that our neighbours go on telling about us.",
    "es": "Nadie se cree las falsedades que nuestros vecinos no dejan de contar sobre nosotros.",
}


class Job(NamedTuple):
    """What a baseline is trained from, and where."""

    examples: list[Example]
    codebook: Codebook
    directory: TrainingDirectory
    helpers: Helpers


@contextmanager
def open_helpers(
    settings: Settings, codebook: Codebook, log: CallLog, budget: Budget
) -> Iterator[Helpers]:
    with ExitStack() as stack:

        def llm() -> Dispatcher:
            return stack.enter_context(open_model(settings.model, settings, codebook, log, budget))

        yield Helpers(llm, settings.progress)


class Helpers:
    """Each model is opened when it is first needed. None stands for a text that failed."""

    def __init__(self, llm: Callable[[], Dispatcher], shows_progress: bool) -> None:
        self.llm, self._hub = cache(llm), cache(_from_hub)
        self._chunks = partial(in_chunks, size=_CHUNK, shown=shows_progress)

    def paraphrase(self, texts: Sequence[str], language: str | None) -> list[str | None]:
        order = "Say this post in other words, in the same language and tone."
        shown = language if language in LANGUAGES else "en"
        return self._rewrite("Paraphrasing", order, _SHOWN[shown], _REWORDED[shown], texts)

    def translate(self, texts: Sequence[str], source: str, into: str, by: str) -> list[str | None]:
        if by == LLM:
            order = f"Translate this post from {LANGUAGES[source]} into {LANGUAGES[into]}."
            return self._rewrite("Translating", order, _SHOWN[source], _SHOWN[into], texts)
        tokenizer, model = self._hub(transformers.AutoModelForSeq2SeqLM, by)
        task = f"translate {LANGUAGES[source]} to {LANGUAGES[into]}: "
        prefix = task if "t5" in model.config.model_type else ""
        written: list[str | None] = []
        for chunk in self._chunks("Translating", texts):
            inputs = _encoded(tokenizer, model, [prefix + text for text in chunk])
            tokens = model.generate(**inputs, max_new_tokens=2 * inputs["input_ids"].shape[1])
            written += [t or None for t in tokenizer.batch_decode(tokens, skip_special_tokens=True)]
        return written

    def emotions(self, texts: Sequence[str], by: str) -> list[str | None]:
        found: list[str | None] = []
        for chunk in self._chunks("Finding emotions", texts):
            if by == LLM:
                questions = tuple(f"Expresses {emotion}" for emotion in _EMOTIONS)
                for answered in self.llm().ask([Query(None, text, questions) for text in chunk]):
                    said = {q: z for q, z in answered.log_odds.items() if z is not None}
                    strongest = max(said, key=said.__getitem__, default=None)
                    found.append(strongest and strongest.split()[-1])
                continue
            tokenizer, model = self._hub(transformers.AutoModelForSequenceClassification, by)
            with torch.inference_mode():
                classes = model(**_encoded(tokenizer, model, [*chunk])).logits.argmax(1).tolist()
            found += [model.config.id2label[number].lower() for number in classes]
        return found

    def _rewrite(
        self, title: str, order: str, before: str, after: str, texts: Sequence[str]
    ) -> list[str | None]:
        results = []
        for chunk in self._chunks(title, texts):
            chats = [
                Chat((f'{order}\n"{before}"', after, f'{order}\n"{text}"'), 20 + len(text) * 2 // 3)
                for text in chunk
            ]
            results += self.llm().write(chats)
        if errors := [result.error for result in results if result.error]:
            if len(errors) == len(results):
                raise DiplolensError(f"{title} failed on every post. The first: {errors[0]}")
            _log.warning("%s failed on %d posts, which are left out.", title, len(errors))
        return [None if result.error else result.text.strip('"') for result in results]


def _from_hub(kind: Any, name: str) -> tuple[Any, Any]:
    return pretrained(transformers.AutoTokenizer, name), pretrained(kind, name).to(DEVICE).eval()


def _encoded(tokenizer: Any, model: Any, texts: list[str]) -> Any:
    limit = longest_input(tokenizer, model)
    inputs = tokenizer(texts, truncation=True, max_length=limit, padding=True, return_tensors="pt")
    return inputs.to(DEVICE)
