"""Finding a model's calibration: its fitted weights where they still hold, or else probes."""

import logging

from diplolens import __version__
from diplolens.agents.examiner import Examiner, brief, checklists
from diplolens.backends.base import Backend
from diplolens.calibration import probing
from diplolens.calibration.probes import prompt_hash
from diplolens.calibration.weights import ModelCalibration
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.screener.fitted import Fitted, calibration_file
from diplolens.settings import Settings
from diplolens.signals.aggregator import Role
from diplolens.signals.weights import Thresholds
from diplolens.storage import migrations
from diplolens.storage.hashing import content_hash

_log = logging.getLogger(__name__)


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
    known = fitted_calibration(backend.identity, codebook, fitted, settings)
    if not (missing := unmeasured(known, codebook)):
        return known
    asked = codebook.model_dump(), examiner.models[role].brief.examples, missing
    key = content_hash("probes", known.model, *asked, __version__)
    cached = calibration_file(settings.cache / "calibrations", key)
    if not cached.exists():
        _log.info("Calibrating %s on invented posts. This is done once.", backend.name)
        measured = probing.measure(codebook, examiner, role, missing)
        ModelCalibration(model=known.model, labels=measured).save(cached)
    return known.model_copy(update={"labels": ModelCalibration.load(cached).labels | known.labels})
