"""Find propaganda techniques and strategic narratives in posts by diplomats and governments."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from diplolens.backends.base import Backend, Brief, Price, Query, Reply
    from diplolens.doctor import diagnose
    from diplolens.errors import DiplolensError
    from diplolens.estimating import estimate
    from diplolens.evaluation.report import evaluate
    from diplolens.files.record import Layout
    from diplolens.frames import label_frame
    from diplolens.labelling import explain, export, label
    from diplolens.runs.run import Run
    from diplolens.settings import Settings
    from diplolens.signals.codebook import Codebook
    from diplolens.training.fitting import fit
    from diplolens.training.recipe import Recipe

__all__ = [
    "Backend",
    "Brief",
    "Codebook",
    "DiplolensError",
    "Layout",
    "Price",
    "Query",
    "Recipe",
    "Reply",
    "Run",
    "Settings",
    "diagnose",
    "estimate",
    "evaluate",
    "explain",
    "export",
    "fit",
    "label",
    "label_frame",
]

_MODULES = {
    "backends.base": ("Backend", "Brief", "Price", "Query", "Reply"),
    "doctor": ("diagnose",),
    "errors": ("DiplolensError",),
    "estimating": ("estimate",),
    "evaluation.report": ("evaluate",),
    "files.record": ("Layout",),
    "frames": ("label_frame",),
    "labelling": ("explain", "export", "label"),
    "runs.run": ("Run",),
    "settings": ("Settings",),
    "signals.codebook": ("Codebook",),
    "training.fitting": ("fit",),
    "training.recipe": ("Recipe",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `diplolens --help` loads no model library."""
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"diplolens.{module}"), name)
        raise AttributeError(f"module 'diplolens' has no attribute {name!r}")
