"""How often the 95% intervals of shares and differences cover the truth, in seeded simulations."""

from benchmarks.common import row
from tests.simulation import DIFFERENCES, SHARES, coverage

TRIALS = 2000


def main() -> None:
    row("Accounts", "Posts", "Coded", "Oversampling", "True share", "Corrected", "As labelled")
    for w in SHARES:
        covered = (f"{coverage(w, TRIALS, correct=correct):.1%}" for correct in (True, False))
        row(w.accounts, w.posts, w.coded, w.oversampling, f"{w.share:.0%}", *covered)
    row("Compared", "Accounts", "Posts", "Coded", "Oversampling", "True shares", "Covered")
    for w in DIFFERENCES:
        kind = w.compare + ", weighted" * w.weighted + ", whole population" * w.population
        shares = f"{w.share:.0%} and {w.share + w.difference:.0%}"
        row(
            kind, w.accounts, w.posts, w.coded, w.oversampling, shares, f"{coverage(w, TRIALS):.1%}"
        )


if __name__ == "__main__":
    main()
