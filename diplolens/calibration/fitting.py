"""Fitting a calibration, by asking the LLM about held-out posts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from diplolens.agents.adjudicator import WEAKEST_RULING
from diplolens.agents.examiner import Examiner, checklists
from diplolens.agents.screener import ENCODER, NGRAMS
from diplolens.backends.dispatch import Dispatcher
from diplolens.calibration.probes import prompt_hashes
from diplolens.calibration.rules import Sample, fit_rules, fit_ruling
from diplolens.calibration.weights import RULING, LabelCalibration, ModelCalibration, Rule, Term
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.team import Team, form_team
from diplolens.graph.wiring import judge, wire
from diplolens.screener.fitted import Fitted
from diplolens.screener.training.blending import fit_thresholds
from diplolens.screener.training.examples import Example
from diplolens.settings import Settings
from diplolens.signals.aggregator import ROLES, families
from diplolens.signals.maths import logit
from diplolens.signals.trace import Signal, label_signals
from diplolens.terminal import in_chunks

_CHUNK = 8
Rules = Mapping[str, Rule]


def fit_calibration(
    model: Dispatcher,
    train: Sequence[Example],
    held_out: Sequence[Example],
    codebook: Codebook,
    fitted: Fitted,
    settings: Settings,
) -> ModelCalibration:
    settings = settings.model_copy(update={"effort": "thorough", "screener": True})
    examiner = Examiner(codebook, dict.fromkeys(ROLES, model))
    hashes, family = prompt_hashes(codebook), families(codebook)

    def calibration(beside: Rules, alone: Rules, ruling: Rule) -> ModelCalibration:
        labels = {
            label: LabelCalibration(
                prompt_hash=hashes[label],
                method="fitted",
                beside_screener=beside[label],
                alone=alone[label],
                ruling=ruling,
            )
            for label in hashes
        }
        return ModelCalibration(model=model.backend.identity, labels=labels)

    def asked(trial: ModelCalibration) -> list[tuple[Example, list[Signal]]]:
        with form_team(settings, codebook, fitted, examiner, dict.fromkeys(ROLES, trial)) as team:
            return list(_signals(team, held_out, settings.progress))

    silent = {label: _weightless(own) for label, own in checklists(codebook).items()}
    rates, screened = _base_rates(train, codebook), fitted.screened(codebook)
    samples = [
        Sample(
            example.targets(codebook),
            _totals(signals),
            {s.source: s.log_odds for s in signals if s.source not in (ENCODER, NGRAMS)},
        )
        for example, signals in asked(calibration(silent, silent, Rule()))
    ]
    unaided = [
        sample._replace(priors={label: rates[label] for label in sample.priors})
        for sample in samples
    ]
    beside = fit_rules(samples, codebook, alone=False)
    alone = fit_rules(unaided, codebook, alone=True)
    scored = defaultdict(list)
    for sample in unaided:
        for label, target in sample.targets.items():
            signals = alone[label].signals(label, sample.answers, 0.0)
            total = alone[label].base + sum(signal.weight for signal in signals)
            scored[family[label]].append((total, target))

    # Which signals conflict depends on their weights, so the rulings come second.
    rulings = [
        (answer, _totals(signals)[label] + (label not in screened) * alone[label].base, truth)
        for example, signals in asked(calibration(beside, alone, _weightless([RULING])))
        for label, source, answer, _ in signals
        if source == RULING and answer is not None
        if (truth := example.targets(codebook).get(label)) is not None
    ]
    found = calibration(beside, alone, fit_ruling(rulings))
    return found.model_copy(update={"thresholds_alone": fit_thresholds(scored)})


def _weightless(questions: Sequence[str]) -> Rule:
    """A rule under which the questions are asked, and their answers change nothing."""
    return Rule(terms=dict.fromkeys(questions, Term(weight=0, centre=0)), spread=WEAKEST_RULING)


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


def _signals(
    team: Team, examples: Sequence[Example], shown: bool
) -> Iterator[tuple[Example, list[Signal]]]:
    """Each post that the graph could label, with its signals."""
    graph, errors = wire(replace(team, evidence=None)).compile(), []
    for chunk in in_chunks("Asking the LLM", examples, _CHUNK, shown):
        posts = [replace(e.post, country=e.actor or "other") for e in chunk]
        for example, (_, error, steps) in zip(chunk, judge(graph, posts), strict=True):
            if error:
                errors.append(error)
            elif signals := label_signals(steps):
                yield example, signals
        if len(errors) > len(examples) / 10:
            raise DiplolensError(f"The LLM failed on over a tenth of the posts: {errors[0]}")
