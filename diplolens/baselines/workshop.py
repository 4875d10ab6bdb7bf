"""The folder in which a baseline is trained, and from which an interrupted one goes on."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diplolens.atomic import replacing
from diplolens.backends.dispatch import Budget
from diplolens.baselines.helpers import Helpers, open_helpers
from diplolens.baselines.manifest import MANIFEST, Baseline
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.training.examples import Example
from diplolens.screener.training.recipe import training_hash
from diplolens.settings import Settings

RESULTS = "results.json"
_WORK = ".work"


@dataclass(frozen=True)
class Workshop:
    folder: Path
    work: Path
    helpers: Helpers

    def once(self, name: str, work: Callable[[], Any]) -> Any:
        """What `work` gives, which is kept as JSON until the training ends."""
        if not (path := self.work / f"{name}.json").exists():
            text = json.dumps(work())
            with replacing(path) as partial:
                partial.write_text(text, "utf-8")
        return json.loads(path.read_bytes())

    def install(self, manifest: Baseline, results: object) -> None:
        """The manifest goes first and comes back last, so a half-replaced folder never loads."""
        (self.folder / MANIFEST).unlink(missing_ok=True)
        for language in manifest.encoders:
            shutil.copy(self.work / f"{language}.safetensors", self.folder)
        (self.folder / RESULTS).write_text(json.dumps(results, indent=1) + "\n", "utf-8")
        manifest.save(self.folder / MANIFEST)


@contextmanager
def open_workshop(
    folder: Path,
    recipe: object,
    examples: Sequence[Example],
    codebook: Codebook,
    settings: Settings,
    overwrite: bool,
) -> Iterator[Workshop]:
    if (folder / MANIFEST).exists():
        if not overwrite:
            raise DiplolensError(
                f"{folder} already has a baseline. Give --overwrite to replace it."
            )
    elif folder.exists() and any(folder.iterdir()) and not (folder / _WORK).exists():
        raise DiplolensError(f"{folder} has other files in it. Choose a new or empty folder.")
    elif (folder / "fitted.json").exists():
        raise DiplolensError(f"{folder} is a fitted folder. Choose a new or empty folder.")
    work = folder / _WORK / training_hash((vars(recipe), str(settings.model)), examples, codebook)
    work.mkdir(parents=True, exist_ok=True)
    with writing(folder / _WORK / "replies.run") as database:
        recorder = Recorder(database)
        budget = Budget(settings.max_cost, recorder.spent())
        with open_helpers(settings, codebook, recorder, budget) as helpers:
            yield Workshop(folder, work, helpers)
    shutil.rmtree(folder / _WORK)
