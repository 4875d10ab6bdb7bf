"""The shared task's other systems beside ours, at sizes that two cores allow. It resumes."""

from pathlib import Path

import yaml

import diplolens
from benchmarks.common import CODEBOOK, dev_posts, parser, read, row, shuffled, write
from diplolens import EncoderRecipe, PropaLTLRecipe, Recipe, Settings
from diplolens.cli.scores import show_studies, show_trials

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def show(gold: Path, systems: dict[str, Settings], work: Path) -> None:
    for standing in diplolens.compare(gold, systems, work=work):
        for task, score in standing.scores.items():
            figures = (score, standing.gains.get(task))
            spans = (f"{f.value:.3f} ({f.low:.3f} to {f.high:.3f})" if f else "" for f in figures)
            row(standing.name, standing.posts, standing.unlabelled, task, *spans)


def narratives(data: Path, work: Path) -> None:
    """Every side has the same LLM and the narratives alone. The agents are calibrated on the
    codebook's invented probes, and few-shot takes its examples from train."""
    book, own = CODEBOOK.model_dump(mode="json"), {n.id for n in CODEBOOK.narratives}
    book |= {"techniques": [], "groups": []}
    for probe in book["probes"]:
        probe["labels"] = [label for label in probe["labels"] if label in own]
    gold = write(work / "gold.jsonl", shuffled(read(data / "narratives" / "dev.jsonl"))[:200])
    (path := work / "narratives.yaml").write_text(yaml.safe_dump(book), "utf-8")
    systems = {
        "agents, LLM alone": {"screener": False, "calibration": "probes"},
        "one call": {"system": "one-call"},
        "few-shot": {"system": "few-shot", "examples": data / "narratives" / "train.jsonl"},
    }
    show(gold, {n: Settings(codebook=path, progress=True, **s) for n, s in systems.items()}, work)


def _training(data: Path, work: Path, count: int) -> Path:
    rows = read(data / "techniques" / "train.jsonl")
    return write(work / "train.jsonl", shuffled(rows)[:count])


def _against_fast(data: Path, work: Path, folders: list[Path]) -> None:
    gold = write(work / "gold.jsonl", [p for p in dev_posts(data) if "propaganda" in p][:1000])
    systems = {folder.name: Settings(fitted=folder) for folder in folders}
    show(gold, {"fast": Settings(effort="fast"), **systems}, work)


def encoder(data: Path, work: Path) -> None:
    train, small = _training(data, work, 1000), {"encoder": Recipe.encoder, "epochs": 2}
    ideas = {"paraphrases": 40, "columns": ("country", "tweet_type"), "features": True}
    recipes = {
        "encoder": EncoderRecipe(**small, decays=(0.01,), rates=(5e-5, 1e-4)),
        "encoder-options": EncoderRecipe(
            **small, batch_sizes=(16,), decays=(0.01,), rates=(1e-4,), **ideas
        ),
    }
    for name, recipe in recipes.items():
        if not (work / name / "baseline.json").exists():
            show_trials(diplolens.fit_encoder(train, work / name, recipe=recipe))
    _against_fast(data, work, [work / name for name in recipes])


def propaltl(data: Path, work: Path) -> None:
    recipe = PropaLTLRecipe(
        encoders={"en": ENGLISH_ENCODER, "es": Recipe.encoder},
        emotions={"en": SENTIMENT, "es": SENTIMENT},
        translators={"en": "llm", "es": "llm"},
        translations=30,
        batch_size=16,
        rate=1e-4,
        seeds=2,
    )
    if not (work / "propaltl" / "baseline.json").exists():
        train = _training(data, work, 600)
        show_studies(diplolens.fit_propaltl(train, work / "propaltl", recipe=recipe))
    _against_fast(data, work, [work / "propaltl"])


def main() -> None:
    parts = {part.__name__: part for part in (narratives, encoder, propaltl)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    given = arguments.parse_args()
    row("System", "Posts", "Unlabelled", "Task", "Score", "Less the first")
    for part in given.parts:
        parts[part](given.data, given.work / part)


if __name__ == "__main__":
    main()
