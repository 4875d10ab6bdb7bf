"""The second stage of `fit`: asking the LLM about held-out posts, to learn how far to trust it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from diplolens.agents.adjudicator import FAINTEST_RULING
from diplolens.agents.examiner import Examiner, Request, checklists
from diplolens.calibration.probes import prompt_hashes
from diplolens.calibration.rules import Sample, fit_rules, fit_ruling
from diplolens.calibration.weights import RULING, LabelCalibration, ModelCalibration, Rule, Term
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.assembly import form_team
from diplolens.graph.team import Team
from diplolens.graph.wiring import judge, wire
from diplolens.posts.post import Post
from diplolens.screener.fitted import Fitted
from diplolens.screener.training.blending import fit_thresholds
from diplolens.screener.training.examples import Example
from diplolens.settings import Settings
from diplolens.signals.aggregator import ROLES, families
from diplolens.signals.maths import logit
from diplolens.terminal import progress

_CHUNK = 8


def fit_calibration(
    model: str,
    examiner: Examiner,
    train: Sequence[Example],
    held_out: Sequence[Example],
    codebook: Codebook,
    fitted: Fitted,
    settings: Settings,
) -> ModelCalibration:
    settings = settings.model_copy(update={"effort": "thorough", "screener": True})
    hashes, family, rates = (
        prompt_hashes(codebook),
        families(codebook),
        _base_rates(train, codebook),
    )
    silent = LabelCalibration(
        prompt_hash="", method="assumed", beside_screener=Rule(), alone=Rule()
    )
    untrusted = ModelCalibration(model=model, labels=dict.fromkeys(hashes, silent))
    with form_team(settings, codebook, fitted, examiner, dict.fromkeys(ROLES, untrusted)) as team:
        samples = list(_ask(team, held_out, settings.progress))
    unaided = [
        sample._replace(priors={label: rates[label] for label in sample.priors})
        for sample in samples
    ]
    beside, alone = (
        fit_rules(samples, codebook, alone=False),
        fit_rules(unaided, codebook, alone=True),
    )
    scored = defaultdict(list)
    for sample in unaided:
        for label, target in sample.targets.items():
            signals = alone[label].signals(label, sample.answers, 0.0)
            scored[family[label]].append(
                (alone[label].base + sum(s.weight for s in signals), target)
            )

    def trust_with(ruling: Rule) -> ModelCalibration:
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
        return ModelCalibration(model=model, labels=labels, thresholds_alone=fit_thresholds(scored))

    # Which signals conflict depends on their weights, so the rulings come second.
    listening = trust_with(Rule(terms={RULING: Term(weight=0, centre=0)}, spread=FAINTEST_RULING))
    with form_team(settings, codebook, fitted, examiner, dict.fromkeys(ROLES, listening)) as team:
        return trust_with(fit_ruling(list(_rulings(team, held_out, settings.progress))))


def _base_rates(examples: Sequence[Example], codebook: Codebook) -> Mapping[str, float]:
    outcomes = {label: [0.0, 1.0] for label in codebook.definition_hashes}
    for example in examples:
        for label, target in example.targets(codebook).items():
            outcomes[label].append(target == 1)
    return {label: logit(fmean(own)) for label, own in outcomes.items()}


def _post(example: Example) -> Post:
    return Post(
        example.post.text, example.actor or "other", None, example.post.kind, example.post.language
    )


def _chunks(examples: Sequence[Example], title: str, shown: bool) -> Iterator[Sequence[Example]]:
    with progress(title, len(examples), shown) as bar:
        for start in range(0, len(examples), _CHUNK):
            yield (chunk := examples[start : start + _CHUNK])
            bar.update(len(chunk))


def _ask(team: Team, examples: Sequence[Example], shown: bool) -> Iterator[Sample]:
    codebook, errors = team.aggregator.codebook, []
    questions = checklists(codebook)
    for chunk in _chunks(examples, "Asking the LLM", shown):
        cases = [
            team.screener.screen(post, team.identifier.identify(post)) for post in map(_post, chunk)
        ]
        requests = [
            Request(
                case.identity.actor,
                case.post.text,
                {"detector": [q for label in case.priors for q in questions[label]]},
            )
            for case in cases
        ]
        for example, case, answers in zip(chunk, cases, team.examiner.ask(requests), strict=True):
            if (answered := answers.get("detector")) and answered.error:
                errors.append(answered.error)
            elif answered:
                yield Sample(example.targets(codebook), case.priors, answered.log_odds)
        if len(errors) > len(examples) / 10:
            raise DiplolensError(
                f"The LLM failed on over a tenth of the posts. The first: {errors[0]}"
            )


def _rulings(
    team: Team, examples: Sequence[Example], shown: bool
) -> Iterator[tuple[float, float, float]]:
    graph, aggregator = wire(team).compile(), team.aggregator
    for chunk in _chunks(examples, "Asking for rulings", shown):
        for example, outcome in zip(chunk, judge(graph, [*map(_post, chunk)]), strict=True):
            targets = example.targets(aggregator.codebook)
            signals = [signal for step in outcome.steps[1:] for signal in step.signals]
            for label, source, answer, _ in signals:
                if source == RULING and answer is not None and label in targets:
                    before = sum(signal.weight for signal in signals if signal.label == label)
                    yield answer, aggregator.base(label) + before, targets[label]
