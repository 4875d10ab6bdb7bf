"""What came of a run."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from diplolens.runs.store.calls import Usage
from diplolens.runs.store.results import read_verdict, status_of
from diplolens.runs.store.run import Run

_PROBLEMS_KEPT = 5


class GuessedAccount(NamedTuple):
    account: str
    actor: str | None
    """Its name."""
    rows: int
    evidence: str


@dataclass
class Summary:
    usage: Usage
    """Of this command. The run file also has that of earlier ones."""
    seconds: float
    worked_out: int
    """Distinct posts that this command worked on. The rest were already in the run file."""
    run: Path | None
    over_budget: bool
    ok: int = 0
    failed: int = 0
    skipped: int = 0
    left_out: int = 0
    """Those of the skipped rows that were left out on purpose."""
    propaganda: int = 0
    asked: int = 0
    unmeasured_language: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    unknown_countries: Counter[str] = field(default_factory=Counter)
    """The rows of each actor that the user named, and that is not in the codebook."""
    guessed: list[GuessedAccount] = field(default_factory=list)
    """The accounts whose actor nobody stated, the largest first."""
    accounts_list: Path | None = None
    """The file that lists those, which can be corrected and given as `Settings.accounts`."""
    guessed_alone: int = 0
    """Rows with no account, whose actor was guessed from their own text."""
    problems: list[str] = field(default_factory=list)
    """The first few reasons for failed and skipped rows."""

    @property
    def rows(self) -> int:
        return self.ok + self.failed + self.skipped

    @property
    def complete(self) -> bool:
        return self.ok + self.left_out == self.rows

    def count(self, run: Run, on_purpose: str) -> None:
        stored = run.select("r.id, r.account, r.skipped, v.error, v.verdict", "ORDER BY r.position")
        for id_, account, skipped, failure, said in stored:
            status, error = status_of(skipped, failure, said)
            if verdict := said and read_verdict(said, run.labels):
                self.ok += 1
                self.propaganda += bool(verdict["propaganda"])
                self.asked += verdict["asked"]
                self.unmeasured_language += (
                    bool(verdict["language"]) and not verdict["language_measured"]
                )
                self.labels.update(verdict["techniques"] + verdict["narratives"])
                if not verdict["actor"] and verdict["actor_name"]:
                    self.unknown_countries[verdict["actor_name"]] += 1
                self.guessed_alone += not account and verdict["actor_source"] == "inferred"
                continue
            self.failed += status == "failed"
            self.skipped += status == "skipped"
            self.left_out += error == on_purpose
            if error != on_purpose and len(self.problems) < _PROBLEMS_KEPT:
                self.problems.append(f"{id_} {status}: {error}")
