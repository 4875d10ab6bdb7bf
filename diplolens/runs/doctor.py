"""`doctor`: can each model be used, what does it support, and is the GPU in use?"""

import platform
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from diplolens.agents.examiner import brief
from diplolens.backends.base import TRIAL, Backend
from diplolens.backends.opening import open_backend
from diplolens.calibration.loading import fitted_calibration, unmeasured
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError, explained
from diplolens.graph.models import distinct_models
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import Fitted
from diplolens.settings import Model, Settings
from diplolens.signals.maths import sigmoid

_REBUILD = 'CMAKE_ARGS="{}" pip install --force-reinstall --no-cache-dir --no-deps llama-cpp-python'


class Finding(NamedTuple):
    subject: str
    detail: str
    ok: bool = True


def diagnose(settings: Settings | None = None) -> list[Finding]:
    """Check the screener, and put one invented post to each model."""
    settings, findings = (settings or Settings()).model_copy(update={"batch_api": False}), []
    with explained():
        codebook, fitted = Codebook.load(settings.codebook), Fitted(settings.fitted)
    try:
        fitted.reader  # noqa: B018
        count = len(fitted.screened(codebook))
        findings.append(
            Finding("screener", f"trained for {count} of {len(codebook.outputs)} labels")
        )
    except DiplolensError as error:
        findings.append(Finding("screener", str(error), ok=False))
    for model, _ in distinct_models(settings):
        try:
            findings.extend(_check(model, settings, codebook, fitted))
        except DiplolensError as error:
            findings.append(Finding("model", str(error), ok=False))
    return findings


def _check(
    model: Model, settings: Settings, codebook: Codebook, fitted: Fitted
) -> Iterator[Finding]:
    with (
        explained(),
        writing(None) as database,
        closing(open_backend(model, settings, Recorder(database))) as backend,
    ):
        yield Finding("model", backend.name)
        backend.prepare(brief(codebook))
        known = not unmeasured(
            fitted_calibration(backend.identity, codebook, fitted, settings), codebook
        )
        yield from (Finding(subject, detail) for subject, detail in backend.facts.items())
        yield Finding("calibration", "fitted" if known else "from probe posts, on first use")
        yield Finding("price", _price(backend))
        started = time.perf_counter()
        (reply,) = backend.ask(brief(codebook), [TRIAL])
        answers = zip(TRIAL.questions, reply.log_odds, strict=False)
        said = "; ".join(
            f"{q}: {'unknown' if z is None else f'{sigmoid(z):.0%}'}" for q, z in answers
        )
        seconds = time.perf_counter() - started
        yield Finding(
            "trial", reply.error or f'"{TRIAL.text}" {said} ({seconds:.1f} s)', ok=not reply.error
        )
        if backend.facts.get("runs on", "").startswith("the CPU"):
            yield Finding("GPU", _gpu_advice(settings))


def _price(backend: Backend) -> str:
    if backend.price is None:
        return "not known: give --input-price and --output-price"
    price = backend.price
    return (
        f"${price.input:g} in and ${price.output:g} out, for a million tokens"
        if any(price)
        else "free"
    )


def _gpu_advice(settings: Settings) -> str:
    if settings.gpu_layers == 0:
        return "not in use, as --gpu-layers is 0"
    if platform.system() == "Darwin":
        return f"not in use. For Metal: {_REBUILD.format('-DGGML_METAL=on')}"
    found = (
        "an NVIDIA driver is installed"
        if shutil.which("nvidia-smi")
        else "no NVIDIA driver was found"
    )
    return (
        f"not in use ({found}). For NVIDIA, install the CUDA toolkit and run: "
        f"{_REBUILD.format('-DGGML_CUDA=on')}. For AMD or Intel, use -DGGML_VULKAN=on."
    )
