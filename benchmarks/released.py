"""The last release, installed from its commit into an environment of its own, as a peer."""

import subprocess
import venv
from pathlib import Path

VERSION, COMMIT = "0.2.0", "bea3f4bdbf84bac0a5a1672891daf5795ca56b19"
ROOT = Path(__file__).resolve().parents[1]


def released(work: Path) -> list[str]:
    """The command that runs it. The first call installs it, which may compile llama.cpp."""
    folder = work.resolve() / f"diplolens-{VERSION}"
    # -I keeps this clone's package, which is in the current folder, from being imported instead.
    python = [str(folder / "bin" / "python"), "-I", "-m"]
    if not (folder / "bin" / "diplolens").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([*python, "pip", "install", f"git+{ROOT.as_uri()}@{COMMIT}"], check=True)
    return [*python, "diplolens"]


def check_version(command: list[str]) -> None:
    printed = subprocess.run([*command, "--version"], capture_output=True, text=True).stdout
    if printed.split() != ["diplolens", VERSION]:
        raise SystemExit(f"{' '.join(command)} is not diplolens {VERSION}.")
