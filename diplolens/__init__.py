"""Find propaganda techniques and strategic narratives in posts by diplomats and governments."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from diplolens.backends.base import Backend, Brief, Chat, Price, Query, Reply
    from diplolens.baselines.fitting import fit_encoder, fit_propaltl
    from diplolens.baselines.recipes import EncoderRecipe, PropaLTLRecipe
    from diplolens.codebooks import new_codebook
    from diplolens.comparing import compare
    from diplolens.debugger.app import debug
    from diplolens.debugger.diff import diff
    from diplolens.debugger.lab import Changes, Lab
    from diplolens.doctor import diagnose
    from diplolens.drawing import draw_graph
    from diplolens.errors import DiplolensError
    from diplolens.estimating import estimate
    from diplolens.evaluation.report import evaluate
    from diplolens.files.record import Layout
    from diplolens.frames import label_frame
    from diplolens.labelling import explain, export, label
    from diplolens.report.page import write_report
    from diplolens.runs.reviews import Marks
    from diplolens.runs.run import Run
    from diplolens.settings import Settings
    from diplolens.signals.codebook import Codebook
    from diplolens.training.fitting import fit
    from diplolens.training.recipe import Recipe

__all__ = [
    "Backend",
    "Brief",
    "Changes",
    "Chat",
    "Codebook",
    "DiplolensError",
    "EncoderRecipe",
    "Lab",
    "Layout",
    "Marks",
    "Price",
    "PropaLTLRecipe",
    "Query",
    "Recipe",
    "Reply",
    "Run",
    "Settings",
    "compare",
    "debug",
    "diagnose",
    "diff",
    "draw_graph",
    "estimate",
    "evaluate",
    "explain",
    "export",
    "fit",
    "fit_encoder",
    "fit_propaltl",
    "label",
    "label_frame",
    "new_codebook",
    "write_report",
]

_MODULES = {
    "backends.base": ("Backend", "Brief", "Chat", "Price", "Query", "Reply"),
    "baselines.fitting": ("fit_encoder", "fit_propaltl"),
    "baselines.recipes": ("EncoderRecipe", "PropaLTLRecipe"),
    "comparing": ("compare",),
    "codebooks": ("new_codebook",),
    "debugger.diff": ("diff",),
    "debugger.lab": ("Changes", "Lab"),
    "debugger.app": ("debug",),
    "report.page": ("write_report",),
    "drawing": ("draw_graph",),
    "runs.reviews": ("Marks",),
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
