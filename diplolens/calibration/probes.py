"""The invented posts on which a model is calibrated, and putting questions about them."""

from collections.abc import Collection, Mapping, Sequence

from diplolens.agents.adjudicator import ruling_question
from diplolens.agents.examiner import Examiner, Question, Request, brief, checklists, error_of
from diplolens.agents.screener import ENCODER, NGRAMS
from diplolens.backends.base import Brief
from diplolens.backends.dispatch import OVER_BUDGET
from diplolens.codebook.schema import PROPAGANDA, Codebook, Probe
from diplolens.errors import DiplolensError
from diplolens.signals.aggregator import Role
from diplolens.signals.maths import bounded
from diplolens.storage.hashing import content_hash

_EVERY = 4
"""Every fourth built-in probe is enough to show a question's usual answer."""


def prompt_hash(shared: Brief, definition_hash: str, questions: tuple[str, ...]) -> str:
    """The hash of what a label's calibration depends on, the model aside."""
    return content_hash("prompt", shared.hashed, definition_hash, questions)[:12]


def prompt_hashes(codebook: Codebook) -> dict[str, str]:
    shared, questions = brief(codebook), checklists(codebook)
    return {x: prompt_hash(shared, h, questions[x]) for x, h in codebook.definition_hashes.items()}


def probes_for(
    codebook: Codebook, labels: Collection[str]
) -> tuple[list[Probe], list[dict[str, bool]]]:
    """The posts to ask about, and what is known of each.

    A codebook with no probes borrows the built-in texts. Its labels are mostly absent from them,
    which is enough to show a question's bias. Its examples then show what a true yes looks like.
    """
    built_in = Codebook.load()
    unchanged = built_in.definition_hashes.items()
    changed = {label for label, _ in codebook.definition_hashes.items() - unchanged}
    probes = list(codebook.probes) or [Probe(text=probe.text) for probe in built_in.probes]
    truths = [
        {
            label: true
            for label, true in _truth(codebook, probe).items()
            # One of our probes says nothing of a label that the user has redefined.
            if label in labels and not (true and label in changed and probe in built_in.probes)
        }
        for probe in probes
    ]
    for label in codebook.labels:
        for example in label.examples if label.id in labels else ():
            probes.append(Probe(actor=getattr(label, "actor", None), text=example))
            truths.append({label.id: True})
    return probes, truths


def bias_probes(
    codebook: Codebook, labels: Collection[str]
) -> tuple[list[Probe], list[dict[str, bool]]]:
    """As `probes_for`: a few posts that lack these labels, and those that are known to have one."""
    built_in, own = Codebook.load().probes, [x for x in codebook.labels if x.id in labels]
    actors = {label.id: getattr(label, "actor", None) for label in own}
    known = [
        (Probe(actor=actor, text=probe.text), {x: False for x in actors if actors[x] == actor})
        for actor in dict.fromkeys(actors.values())
        for probe in built_in[::_EVERY]
    ]
    for label in own:
        texts = [p.text for p in codebook.probes if label.id in p.labels and p not in built_in]
        for text in (*label.examples, *texts):
            known.append((Probe(actor=actors[label.id], text=text), {label.id: True}))
    return [probe for probe, _ in known], [truth for _, truth in known]


def _truth(codebook: Codebook, probe: Probe) -> dict[str, bool]:
    truth = {technique.id: technique.id in probe.labels for technique in codebook.techniques}
    if truth:
        truth[PROPAGANDA] = any(truth.values())
    known = codebook.name_of(probe.actor) is not None
    narratives = codebook.narratives_of(probe.actor) if known else codebook.narratives
    return truth | {narrative.id: narrative.id in probe.labels for narrative in narratives}


def rulings_for(codebook: Codebook, truth: dict[str, bool], index: int) -> dict[str, bool]:
    """A true label and a false one, with the signals' sides swapped from probe to probe."""
    sides = (ENCODER, NGRAMS) if index % 2 else (NGRAMS, ENCODER)
    true, false = ([label for label in truth if truth[label] is value] for value in (True, False))
    chosen = [labels[index % len(labels)] for labels in (true, false) if true and false]
    return {ruling_question(codebook, label, *sides): truth[label] for label in sorted(chosen)}


def ask(
    examiner: Examiner,
    role: Role,
    probes: Sequence[Probe],
    questions: Sequence[Sequence[str] | Mapping[str, bool]],
) -> list[dict[str, float]]:
    requests = [
        Request(probe.actor, probe.text, [Question(text, role) for text in own])
        for probe, own in zip(probes, questions, strict=True)
    ]
    answers = examiner.ask(requests)
    errors = [error for own in answers if (error := error_of(own))]
    if len(errors) > len(probes) / 4 or OVER_BUDGET in errors:
        raise DiplolensError(
            f"The model could not be calibrated: {len(errors)} of {len(probes)} probes failed. "
            f"The first: {errors[0]}"
        )
    return [{q.text: bounded(z) for q, z, _, _ in own if z is not None} for own in answers]
