"""Fitting a calibration, by asking the LLM about held-out posts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

import numpy as np

from diplolens.agents.adjudicator import WEAKEST_RULING
from diplolens.agents.agent import Agent, Case, Finding
from diplolens.agents.examiner import Answer, Examiner, checklists
from diplolens.agents.screener import ENCODER, TRAINED_SOURCES
from diplolens.agents.specialists import Effort
from diplolens.backends.dispatch import Dispatcher
from diplolens.calibration.probes import prompt_hashes
from diplolens.calibration.rules import Sample, fit_rules, fit_ruling, with_gain
from diplolens.calibration.weights import RULING, LabelCalibration, ModelCalibration, Rule, Term
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.team import form_team
from diplolens.graph.wiring import judge, wire
from diplolens.posts.post import Post
from diplolens.screener.fitted import HELD_OUT, Fitted
from diplolens.screener.training.blending import fit_thresholds
from diplolens.screener.training.examples import Example
from diplolens.settings import Settings
from diplolens.signals.aggregator import ROLES, families
from diplolens.signals.maths import logit
from diplolens.signals.trace import Signal, label_signals
from diplolens.signals.weights import Thresholds
from diplolens.terminal import in_chunks

_CHUNK = 8
_ASKED_EVERYTHING = 100
"""Posts after these are asked only about their close calls, from which there is more to learn."""
_CLOSE_CALLS = 2.0
"""The spread of a rule under which `balanced` asks about all within 1.35 of a threshold."""
Rules = Mapping[str, Rule]
Judged = tuple[Example, list[Signal]]


class _HeldOutScores(Agent):
    """Stands for the encoders as they were before they learned from the held-out posts."""

    name = "screener"

    def __init__(
        self, fitted: Fitted, held_out: Sequence[Example], labels: Collection[str]
    ) -> None:
        rows, self._labels = np.load(fitted.folder / HELD_OUT).tolist(), labels
        self._scores = {
            (example.post.text, example.actor): dict(
                zip(fitted.manifest.definition_hashes, row, strict=True)
            )
            for example, row in zip(held_out, rows, strict=True)
        }

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        own = self._scores[case.post.text, case.identity.actor]
        return Finding(Signal(label, ENCODER, own[label], own[label]) for label in self._labels)


@dataclass(frozen=True)
class Calibrator:
    model: Dispatcher
    codebook: Codebook
    fitted: Fitted
    settings: Settings
    held_out: Sequence[Example]

    def fit(self, train: Sequence[Example], posts: int) -> ModelCalibration:
        """Ask about this many of the held-out posts."""
        codebook = self.codebook
        # A post that has both kinds of label teaches twice for the same price.
        ordered = sorted(
            self.held_out, key=lambda e: None in (e.labels.propaganda, e.labels.narratives)
        )
        first, rest = ordered[: min(posts, _ASKED_EVERYTHING)], ordered[_ASKED_EVERYTHING:]
        silent = {x: _weightless(own, _CLOSE_CALLS) for x, own in checklists(codebook).items()}
        trial = self._calibration(silent, silent, Rule())
        whole = list(self._samples(self._judged(first, trial, "thorough")))
        close = self._samples(self._judged(rest, trial, "balanced"))
        beside = with_gain([*whole, *islice(close, posts - len(first))], codebook)
        rates = _base_rates(train, codebook)
        unaided = [s._replace(priors={label: rates[label] for label in s.priors}) for s in whole]
        alone = fit_rules(unaided, codebook, alone=True)
        # Which signals conflict depends on their weights, so the rulings come second.
        trial = self._calibration(beside, alone, _weightless([RULING], WEAKEST_RULING))
        ruling = fit_ruling(list(self._rulings(self._judged(first, trial, "thorough"), alone)))
        thresholds = _thresholds(unaided, alone, codebook)
        return self._calibration(beside, alone, ruling).model_copy(
            update={"thresholds_alone": thresholds}
        )

    def _calibration(self, beside: Rules, alone: Rules, ruling: Rule) -> ModelCalibration:
        labels = {
            label: LabelCalibration(
                prompt_hash=hashed,
                method="fitted",
                beside_screener=beside[label],
                alone=alone[label],
                ruling=ruling,
            )
            for label, hashed in prompt_hashes(self.codebook).items()
        }
        return ModelCalibration(model=self.model.backend.identity, labels=labels)

    def _judged(
        self, examples: Sequence[Example], trial: ModelCalibration, effort: Effort
    ) -> Iterator[Judged]:
        """Each post that the graph could label, with its signals."""
        settings = self.settings.model_copy(update={"effort": effort, "screener": True})
        examiner, errors = Examiner(self.codebook, dict.fromkeys(ROLES, self.model)), []
        with form_team(
            settings, self.codebook, self.fitted, examiner, dict.fromkeys(ROLES, trial)
        ) as team:
            rounds = team.rounds
            if (self.fitted.folder / HELD_OUT).exists():
                scores = _HeldOutScores(self.fitted, self.held_out, team.aggregator.screened)
                rounds = [[scores], *(agents for agents in rounds if agents[0].kind != "reader")]
            graph = wire(replace(team, rounds=rounds, evidence=None)).compile()
            for chunk in in_chunks("Asking the LLM", examples, _CHUNK, settings.progress):
                outcomes = judge(graph, [_post(example) for example in chunk])
                for example, (_, error, steps) in zip(chunk, outcomes, strict=True):
                    if error:
                        errors.append(error)
                    else:
                        yield example, label_signals(steps)
                if len(errors) > len(examples) / 10:
                    raise DiplolensError(
                        f"The LLM failed on over a tenth of the posts: {errors[0]}"
                    )

    def _samples(self, judged: Iterable[Judged]) -> Iterator[Sample]:
        for example, signals in judged:
            if said := {s.source: s.log_odds for s in signals if s.source not in TRAINED_SOURCES}:
                yield Sample(example.targets(self.codebook), _totals(signals), said)

    def _rulings(
        self, judged: Iterable[Judged], alone: Rules
    ) -> Iterator[tuple[float, float, float]]:
        """Each ruling's answer, the log-odds before it, and the target."""
        screened = self.fitted.screened(self.codebook)
        for example, signals in judged:
            targets = example.targets(self.codebook)
            for label, source, answer, _ in signals:
                if source == RULING and answer is not None and label in targets:
                    base = 0.0 if label in screened else alone[label].base
                    yield answer, base + _totals(signals)[label], targets[label]


def _post(example: Example) -> Post:
    return replace(example.post, country=example.actor or "other")


def _weightless(questions: Sequence[str], spread: float) -> Rule:
    """A rule under which the questions are asked, and their answers change next to nothing."""
    return Rule(terms=dict.fromkeys(questions, Term(weight=1e-9, centre=0)), spread=spread)


def _thresholds(samples: Sequence[Sample], alone: Rules, codebook: Codebook) -> Thresholds:
    family, scored = families(codebook), defaultdict(list)
    for sample in samples:
        for label, target in sample.targets.items():
            signals = alone[label].signals(label, sample.answers, 0.0)
            total = alone[label].base + sum(signal.weight for signal in signals)
            scored[family[label]].append((total, target))
    return fit_thresholds(scored)


def _totals(signals: Sequence[Signal]) -> dict[str, float]:
    totals = defaultdict[str, float](float)
    for signal in signals:
        totals[signal.label] += signal.weight
    return dict(totals)


def _base_rates(examples: Sequence[Example], codebook: Codebook) -> Mapping[str, float]:
    outcomes = {label: [0.0, 1.0] for label in codebook.outputs}
    for example in examples:
        for label, target in example.targets(codebook).items():
            outcomes[label].append(target == 1)
    return {label: logit(fmean(own)) for label, own in outcomes.items()}
