"""Another codebook: SemEval-2021 Task 6, as new labels and after full training. It resumes."""

import json
from collections import Counter
from pathlib import Path
from statistics import fmean

import diplolens
from benchmarks.common import parser, row
from diplolens import Codebook, Recipe, Settings

BOOK = Path(__file__).parents[1] / "examples" / "semeval2021.yaml"


def micro_f1(evaluation) -> str:
    score = evaluation.overall["1C"].scores["micro_f1"]
    return f"{score.value:.3f} ({score.low:.3f} to {score.high:.3f})"


def main() -> None:
    given = parser(__doc__).parse_args()
    folder, work = given.data / "other-codebook", given.work
    train, dev = folder / "training_set_task1.txt", folder / "dev_set_task1.txt"
    ids = {technique.name: technique.id for technique in Codebook.load(BOOK).techniques}
    counts = Counter(
        ids[name] for post in json.loads(train.read_bytes()) for name in post["labels"]
    )
    common = [label for label, _ in counts.most_common(5)]
    guesses = [{"id": p["id"], "techniques": common[:3]} for p in json.loads(dev.read_bytes())]
    row("System", "Micro-F1", "Mean AUC", *common)
    row("Always the three commonest", micro_f1(diplolens.evaluate(guesses, dev, codebook=BOOK)))

    fitted = diplolens.fit(
        train, work / "semeval", settings=Settings(codebook=BOOK), recipe=Recipe()
    )
    for name, options in (
        ("fit, fast", {"fitted": fitted, "effort": "fast"}),
        ("New labels, fast", {"effort": "fast"}),
        ("New labels, balanced", {}),
    ):
        settings = Settings(codebook=BOOK, progress=True, **options)
        run = diplolens.label(dev, run=work / "semeval.run", settings=settings).run
        evaluation = diplolens.evaluate(run, dev)
        ranking = [evaluation.labels[label].auc for label in common]
        row(name, micro_f1(evaluation), *(f"{auc:.3f}" for auc in (fmean(ranking), *ranking)))


if __name__ == "__main__":
    main()
