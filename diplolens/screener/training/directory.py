"""The folder in which a model is trained, and from which an interrupted training goes on."""

import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from diplolens.atomic import replacing
from diplolens.errors import DiplolensError
from diplolens.storage.stored import Stored

_WORK = ".work"
_MANIFESTS = {"fitted.json", "baseline.json"}


class TrainingDirectory:
    def __init__(self, folder: Path, manifest: str, training_hash: str) -> None:
        """Refuses a folder that holds anything but the same kind of model, or its checkpoints."""
        names = {path.name for path in folder.glob("*")}
        if names & (_MANIFESTS - {manifest}) or (names and not names & {manifest, _WORK}):
            raise DiplolensError(f"{folder} has other files in it. Choose a new or empty folder.")
        self.folder, self._manifest = folder, folder / manifest
        self.work, self.answers = folder / _WORK / training_hash, folder / _WORK / "answers.run"
        self.work.mkdir(parents=True, exist_ok=True)

    def once(self, name: str, work: Callable[[], Any]) -> Any:
        """What `work` returns, which is kept as JSON until the training ends."""
        if not (path := self.work / f"{name}.json").exists():
            text = json.dumps(work())
            with replacing(path) as partial:
                partial.write_text(text, "utf-8")
        return json.loads(path.read_bytes())

    def install(self, manifest: Stored, names: Iterable[str]) -> None:
        """The manifest goes first and comes back last, so a half-replaced folder never loads."""
        self._manifest.unlink(missing_ok=True)
        for name in names:
            shutil.rmtree(self.folder / name, ignore_errors=True)
            if (made := self.work / name).exists():
                (shutil.copytree if made.is_dir() else shutil.copy)(made, self.folder / name)
        manifest.save(self._manifest)

    def finish(self) -> None:
        shutil.rmtree(self.folder / _WORK)
