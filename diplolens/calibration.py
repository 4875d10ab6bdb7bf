"""How far to trust a model: from its fitted weights where they still hold, or else from probes."""

import hashlib
import logging

from diplolens import __version__
from diplolens.agents import probing
from diplolens.agents.examiner import Examiner, bases, basis
from diplolens.backends.base import Backend
from diplolens.screening.fitted import Fitted, trust_file
from diplolens.settings import Settings
from diplolens.signals.codebook import PROPAGANDA, Codebook
from diplolens.signals.scales import Role
from diplolens.signals.weights import Thresholds, Trust

_log = logging.getLogger(__name__)


def fitted_trust(identity: str, codebook: Codebook, fitted: Fitted, settings: Settings) -> Trust:
    """The fitted weights of this model, for the labels whose prompts are still those measured."""
    stored = fitted.trust(identity) if settings.calibration == "fitted" else None
    if stored is None:
        return Trust(model=identity, labels={})
    current = bases(codebook)
    if PROPAGANDA in stored.labels and PROPAGANDA in fitted.screened(codebook):
        # It stands for the techniques that were learned, whatever has been added since.
        asked = stored.labels[PROPAGANDA].beside_screener.terms
        current[PROPAGANDA] = basis(codebook, fitted.manifest.meanings[PROPAGANDA], asked)
    labels = {label: e for label, e in stored.labels.items() if e.basis == current.get(label)}
    thresholds = stored.thresholds_alone if len(labels) == len(current) else Thresholds()
    return Trust(model=identity, labels=labels, thresholds_alone=thresholds)


def unmeasured(known: Trust, codebook: Codebook) -> list[str]:
    return [label for label in codebook.meanings if label not in known.labels]


def calibrated(
    role: Role,
    backend: Backend,
    examiner: Examiner,
    codebook: Codebook,
    fitted: Fitted,
    settings: Settings,
) -> Trust:
    known = fitted_trust(backend.identity, codebook, fitted, settings)
    if not (missing := unmeasured(known, codebook)):
        return known
    book = hashlib.sha256(f"{codebook.model_dump_json()}{missing}".encode()).hexdigest()
    cached = trust_file(settings.cache / "calibrations", f"{known.model} {book} {__version__}")
    if not cached.exists():
        _log.info("Calibrating %s on invented posts. This is done once.", backend.name)
        measured = probing.measure(codebook, examiner, role, missing)
        Trust(model=known.model, labels=measured).save(cached)
    return known.model_copy(update={"labels": Trust.load(cached).labels | known.labels})
