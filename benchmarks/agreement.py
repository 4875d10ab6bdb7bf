"""How often the intervals of alpha and kappa cover the truth: python -m benchmarks.agreement"""

import numpy as np

from diplolens.evaluation.reliability import reliability

TRIALS = 1000
# Coders, posts, the share that has the label, each coder's recall and false alarms, codes missing.
WORLDS = (
    (2, 200, 0.3, 0.85, 0.05, 0.0),
    (2, 200, 0.05, 0.7, 0.01, 0.0),
    (2, 50, 0.1, 0.8, 0.02, 0.0),
    (3, 200, 0.1, 0.8, 0.02, 0.3),
)


def main() -> None:
    rng = np.random.default_rng(0)
    print("| Coders | Posts | Share | Missing | True value | Alpha covered | Kappa covered |")
    for coders, posts, share, recall, false_alarms, missing in WORLDS:
        given = share * recall + (1 - share) * false_alarms
        truth = share * (1 - share) * (recall - false_alarms) ** 2 / (given * (1 - given))
        covered = []
        for _ in range(TRIALS):
            chance = np.where(rng.random((posts, 1)) < share, recall, false_alarms)
            codes = 1.0 * (rng.random((posts, coders)) < chance)
            codes[rng.random(codes.shape) < missing] = np.nan
            found = reliability(codes)
            if found.alpha_interval and found.kappa_interval:
                intervals = found.alpha_interval, found.kappa_interval
                covered.append([low <= truth <= high for low, high in intervals])
        alpha, kappa = np.mean(covered, axis=0)
        world = f"{coders} | {posts} | {share:.0%} | {missing:.0%} | {truth:.2f}"
        print(f"| {world} | {alpha:.1%} | {kappa:.1%} |")


if __name__ == "__main__":
    main()
