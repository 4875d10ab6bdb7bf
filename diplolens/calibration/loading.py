"""How far to trust a model: from its fitted weights where they still hold, or else from probes."""

import hashlib
import logging

from diplolens import __version__
from diplolens.agents.examiner import Examiner, prompt_hash, prompt_hashes
from diplolens.backends.base import Backend
from diplolens.calibration import probing
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.screener.fitted import Fitted, calibration_file
from diplolens.settings import Settings
from diplolens.signals.aggregator import Role
from diplolens.signals.weights import ModelCalibration, Thresholds

_log = logging.getLogger(__name__)


def fitted_calibration(
    identity: str, codebook: Codebook, fitted: Fitted, settings: Settings
) -> ModelCalibration:
    """The fitted weights of this model, for the labels whose prompts are still those measured."""
    stored = fitted.trust(identity) if settings.calibration == "fitted" else None
    if stored is None:
        return ModelCalibration(model=identity, labels={})
    current = prompt_hashes(codebook)
    if PROPAGANDA in stored.labels and PROPAGANDA in fitted.screened(codebook):
        # It stands for the techniques that were learned, whatever has been added since.
        asked = stored.labels[PROPAGANDA].beside_screener.terms
        current[PROPAGANDA] = prompt_hash(
            codebook, fitted.manifest.definition_hashes[PROPAGANDA], asked
        )
    labels = {label: e for label, e in stored.labels.items() if e.prompt_hash == current.get(label)}
    thresholds = stored.thresholds_alone if len(labels) == len(current) else Thresholds()
    return ModelCalibration(model=identity, labels=labels, thresholds_alone=thresholds)


def unmeasured(known: ModelCalibration, codebook: Codebook) -> list[str]:
    return [label for label in codebook.definition_hashes if label not in known.labels]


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
    book = hashlib.sha256(f"{codebook.model_dump_json()}{missing}".encode()).hexdigest()
    cached = calibration_file(
        settings.cache / "calibrations", f"{known.model} {book} {__version__}"
    )
    if not cached.exists():
        _log.info("Calibrating %s on invented posts. This is done once.", backend.name)
        measured = probing.measure(codebook, examiner, role, missing)
        ModelCalibration(model=known.model, labels=measured).save(cached)
    return known.model_copy(update={"labels": ModelCalibration.load(cached).labels | known.labels})
