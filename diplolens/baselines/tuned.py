"""Labelling with a folder that `diplolens baseline` wrote."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diplolens.agents.actor import ActorIdentifier, Identity
from diplolens.backends.dispatch import Budget, CallLog
from diplolens.baselines.classifier import Classifier, Item
from diplolens.baselines.helpers import Helpers, open_helpers
from diplolens.baselines.manifest import ANY_LANGUAGE, LLM, Baseline, second_segment
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.system import Pace, System
from diplolens.graph.team import identifier_for
from diplolens.posts.post import Post
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings
from diplolens.signals.aggregator import Decision, SignalAggregator
from diplolens.signals.maths import sigmoid
from diplolens.signals.trace import Outcome, Signal, Step


@contextmanager
def open_tuned(
    baseline: Baseline, settings: Settings, codebook: Codebook, log: CallLog, budget: Budget
) -> Iterator[System]:
    folder = settings.fitted
    assert folder is not None
    known, asked = baseline.definition_hashes.items(), codebook.definition_hashes.items()
    if not (known <= asked if baseline.system == "propaltl" else known == asked):
        raise DiplolensError(f"{folder} was trained on another codebook. Give it with --codebook.")
    digest = hashlib.sha256(baseline.model_dump_json().encode())
    for language in baseline.encoders:
        with (folder / f"{language}.safetensors").open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    identifier = identifier_for(settings, codebook, Fitted())
    with open_helpers(settings, codebook, log, budget) as helpers:
        key = {
            "baseline": digest.hexdigest(),
            "llm": LLM in baseline.emotions.values() and helpers.llm().backend.identity,
        }
        models = {language: {"name": name} for language, name in baseline.encoders.items()}
        tuned = _Tuned(baseline, folder, codebook, identifier, helpers)
        yield System(
            codebook, tuned.judge, Pace(256), key, {"system": baseline.system, "models": models}
        )


class _Tuned:
    def __init__(
        self,
        baseline: Baseline,
        folder: Path,
        codebook: Codebook,
        identifier: ActorIdentifier,
        helpers: Helpers,
    ) -> None:
        self._baseline, self._codebook = baseline, codebook
        self._identifier, self._helpers, self._models = identifier, helpers, {}
        outputs = frozenset(codebook.outputs)
        self._aggregator = SignalAggregator(codebook, outputs, baseline.thresholds, {})
        shape = len(baseline.definition_hashes), baseline.tokens, baseline.features
        for language, base in baseline.encoders.items():
            self._models[language] = Classifier(base, *shape)
            self._models[language].load(folder / f"{language}.safetensors")

    def judge(self, posts: list[Post]) -> list[Outcome]:
        identities = [self._identifier.identify(post) for post in posts]
        by_model, outcomes = defaultdict(list), {}
        for n, identity in enumerate(identities):
            language = ANY_LANGUAGE if ANY_LANGUAGE in self._models else identity.language
            if language is not None and language in self._models:
                by_model[language].append(n)
            else:
                error = f"this system has no model for the language {language or 'of this post'}"
                outcomes[n] = Outcome(None, error, [identity.step])
        for language, own in by_model.items():
            contexts = self._contexts(language, [(posts[n], identities[n]) for n in own])
            items = [Item(posts[n].text, c or "") for n, c in zip(own, contexts, strict=True)]
            scores = self._models[language].predict(items).tolist()
            for n, context, log_odds in zip(own, contexts, scores, strict=True):
                failed = Outcome(None, "the LLM named no emotion", [identities[n].step])
                outcomes[n] = failed if context is None else self._conclude(identities[n], log_odds)
        return [outcomes[n] for n in range(len(posts))]

    def _contexts(self, language: str, posts: list[tuple[Post, Identity]]) -> list[str | None]:
        if not (by := self._baseline.emotions.get(language)):
            return [post.context or "" for post, _ in posts]
        emotions = self._helpers.emotions([post.text for post, _ in posts], by)
        return [
            emotion and second_segment(self._codebook.name_of(identity.actor), post.kind, emotion)
            for (post, identity), emotion in zip(posts, emotions, strict=True)
        ]

    def _conclude(self, identity: Identity, outputs: list[float]) -> Outcome:
        baseline, applying = self._baseline, self._aggregator.labels_of(identity.actor)
        said = {
            label: value
            for label, value in zip(baseline.definition_hashes, outputs, strict=True)
            if label in applying and label not in baseline.untaught
        }
        signals = tuple(Signal(label, "encoder", value, value) for label, value in said.items())
        decided = self._aggregator.decide({label: said.get(label, -1e3) for label in applying})
        chances = {label: p for label, p in decided.probabilities.items() if label in said}
        techniques = [label for label in decided.techniques if label in said]
        decision = Decision(techniques, decided.narratives, decided.leaning, chances)
        verdict = identity.verdict(decision, self._codebook, baseline.languages, 0)
        # A system that learned only whether a post is propaganda names no technique.
        chance = sigmoid(said[PROPAGANDA]) if PROPAGANDA in said else None
        verdict.propaganda = None if chance is None else chance >= baseline.thresholds.propaganda
        step = Step(baseline.system, "read the post", None, signals)
        return Outcome(verdict, None, [identity.step, step])
