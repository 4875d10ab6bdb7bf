"""What came of a run."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from diplolens.runs.store.calls import Usage
from diplolens.runs.store.results import read_verdict, status_of
from diplolens.runs.store.run import Run

_PROBLEMS_KEPT = 5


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
    problems: list[str] = field(default_factory=list)
    """The first few reasons for failed and skipped rows."""

    @property
    def rows(self) -> int:
        return self.ok + self.failed + self.skipped

    @property
    def complete(self) -> bool:
        return self.ok + self.left_out == self.rows

    def count(self, run: Run, on_purpose: str) -> None:
        for country, rows in run.select(
            "p.country, count(*)", "WHERE p.country NOT NULL GROUP BY 1"
        ):
            if not run.codebook.actor_named(country):
                self.unknown_countries[country] = rows
        stored = run.select("r.id, r.skipped, v.error, v.verdict", "ORDER BY r.position")
        for id_, skipped, failure, said in stored:
            status, error = status_of(skipped, failure, said)
            if verdict := said and read_verdict(said, run.labels):
                self.ok += 1
                self.propaganda += bool(verdict["propaganda"])
                self.asked += verdict["asked"]
                self.unmeasured_language += (
                    bool(verdict["language"]) and not verdict["language_measured"]
                )
                self.labels.update(verdict["techniques"] + verdict["narratives"])
                continue
            self.failed += status == "failed"
            self.skipped += status == "skipped"
            self.left_out += error == on_purpose
            if error != on_purpose and len(self.problems) < _PROBLEMS_KEPT:
                self.problems.append(f"{id_} {status}: {error}")
