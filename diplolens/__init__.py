"""Find propaganda techniques and strategic narratives in posts by diplomats and governments."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from diplolens.backends.base import Backend, Brief, Chat, Price, Query, Reply
    from diplolens.baselines.fitting import fit_encoder, fit_propaltl
    from diplolens.baselines.recipes import EncoderRecipe, PropaLTLRecipe
    from diplolens.codebook.schema import Codebook
    from diplolens.codebook.starting import new_codebook
    from diplolens.debugger.app import debug
    from diplolens.debugger.lab import Changes, Lab
    from diplolens.errors import DiplolensError
    from diplolens.evaluation.compare import compare
    from diplolens.evaluation.report import evaluate
    from diplolens.graph.drawing import draw_graph
    from diplolens.posts.readers.record import Layout
    from diplolens.report.page import write_report
    from diplolens.runs.diff import diff
    from diplolens.runs.doctor import diagnose
    from diplolens.runs.estimating import estimate
    from diplolens.runs.frames import label_frame
    from diplolens.runs.labelling import explain, export, label
    from diplolens.runs.store.reviews import Marks
    from diplolens.runs.store.run import Run
    from diplolens.screener.training.fitting import fit
    from diplolens.screener.training.recipe import Recipe
    from diplolens.settings import Settings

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
    "evaluation.compare": ("compare",),
    "codebook.starting": ("new_codebook",),
    "runs.diff": ("diff",),
    "debugger.lab": ("Changes", "Lab"),
    "debugger.app": ("debug",),
    "report.page": ("write_report",),
    "graph.drawing": ("draw_graph",),
    "runs.store.reviews": ("Marks",),
    "runs.doctor": ("diagnose",),
    "errors": ("DiplolensError",),
    "runs.estimating": ("estimate",),
    "evaluation.report": ("evaluate",),
    "posts.readers.record": ("Layout",),
    "runs.frames": ("label_frame",),
    "runs.labelling": ("explain", "export", "label"),
    "runs.store.run": ("Run",),
    "settings": ("Settings",),
    "codebook.schema": ("Codebook",),
    "screener.training.fitting": ("fit",),
    "screener.training.recipe": ("Recipe",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `diplolens --help` loads no model library."""
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"diplolens.{module}"), name)
        raise AttributeError(f"module 'diplolens' has no attribute {name!r}")
