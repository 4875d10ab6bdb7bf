"""Finding a model's calibration: its fitted weights where they still hold, or else probes."""

import logging
from collections.abc import Callable

from diplolens import __version__
from diplolens.agents.examiner import Examiner, brief, checklists
from diplolens.backends.base import Backend
from diplolens.calibration import probing
from diplolens.calibration.probes import prompt_hash
from diplolens.calibration.weights import LabelCalibration, ModelCalibration
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.screener.fitted import Fitted, calibration_file
from diplolens.settings import Settings
from diplolens.signals.aggregator import Role
from diplolens.signals.weights import Thresholds
from diplolens.storage import migrations
from diplolens.storage.hashing import content_hash

_log = logging.getLogger(__name__)
Measure = Callable[[Codebook, Examiner, Role, list[str]], dict[str, LabelCalibration]]


def fitted_calibration(
    identity: str, codebook: Codebook, fitted: Fitted, settings: Settings
) -> ModelCalibration:
    """The fitted weights of this model, for the labels whose prompts are still those measured."""
    stored = fitted.calibration(identity) if settings.calibration == "fitted" else None
    if stored is None:
        return ModelCalibration(model=identity, labels={})
    definitions, questions = codebook.definition_hashes, checklists(codebook)
    if PROPAGANDA in stored.labels and PROPAGANDA in fitted.screened(codebook):
        # It stands for the techniques that were learned, whatever has been added since.
        definitions[PROPAGANDA] = fitted.manifest.definition_hashes[PROPAGANDA]
        questions[PROPAGANDA] = tuple(stored.labels[PROPAGANDA].beside_screener.terms)
    shared, hashed = brief(codebook), migrations.prompt_hash if stored.format == 1 else prompt_hash
    current = {x: hashed(shared, definitions[x], questions[x]) for x in definitions}
    labels = {label: e for label, e in stored.labels.items() if e.prompt_hash == current.get(label)}
    thresholds = stored.thresholds_alone if len(labels) == len(current) else Thresholds()
    return ModelCalibration(model=identity, labels=labels, thresholds_alone=thresholds)


def new_labels(codebook: Codebook, fitted: Fitted, settings: Settings) -> frozenset[str]:
    """Those that are judged from their descriptions. Without the screener, the LLM stands alone."""
    return fitted.new_labels(codebook) if settings.screener else frozenset()


def unmeasured(known: ModelCalibration, codebook: Codebook) -> list[str]:
    return [label for label in codebook.outputs if label not in known.labels]


def calibrated(
    role: Role,
    backend: Backend,
    examiner: Examiner,
    codebook: Codebook,
    fitted: Fitted,
    settings: Settings,
) -> ModelCalibration:
    """New labels are measured apart, so that adding one changes no other label's weights."""

    def probed(
        purpose: str, measure: Measure, book: Codebook, labels: list[str]
    ) -> dict[str, LabelCalibration]:
        if not labels:
            return {}
        asked = book.model_dump(), examiner.models[role].brief.examples, labels
        key = content_hash(purpose, backend.identity, *asked, __version__)
        cached = calibration_file(settings.cache / "calibrations", key)
        if not cached.exists():
            _log.info("Calibrating %s on invented posts. This is done once.", backend.name)
            measured = measure(book, examiner, role, labels)
            ModelCalibration(model=backend.identity, labels=measured).save(cached)
        return ModelCalibration.load(cached).labels

    new = new_labels(codebook, fitted, settings)
    trained = codebook.without(new)
    known = fitted_calibration(backend.identity, trained, fitted, settings)
    labels = probed("probes", probing.measure, trained, unmeasured(known, trained)) | known.labels
    labels |= probed("biases", probing.measure_biases, codebook, sorted(new))
    return known.model_copy(update={"labels": labels})
