"""SetFit on our embedder's base model, as a process: TRAIN TEST OUTPUT STEPS.

Beside the output, it writes the CPU seconds that it had used when training ended.
"""

import sys
import tempfile
import time
from pathlib import Path

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.common import read, write
from diplolens.hub import repo_and_revision
from diplolens.screener.embedding import BASE

_TOKENS = 128


def main(train: str, test: str, output: str, steps: str) -> None:
    """A post of CARDS has one claim or none, so SetFit gets its usual multi-class head.

    Most have none, so its classes are balanced.
    """
    posts, repo, revision = read(Path(train)), *repo_and_revision(BASE)
    classes = sorted({"".join(post["narratives"]) for post in posts})
    labels = [classes.index("".join(post["narratives"])) for post in posts]
    data = Dataset.from_dict({"text": [post["text"] for post in posts], "label": labels})
    model = SetFitModel.from_pretrained(
        repo, revision=revision, head_params={"class_weight": "balanced"}
    )
    model.model_body.float()  # It loads in bfloat16, which is slow on a CPU and rounds small steps.
    model.model_body.max_seq_length = _TOKENS
    with tempfile.TemporaryDirectory() as scratch:
        options = TrainingArguments(
            scratch,
            max_steps=int(steps),
            save_strategy="no",
            report_to="none",
        )
        Trainer(model, options, train_dataset=data).train()
    seconds, posts = time.process_time(), read(Path(test))
    chances = model.predict_proba([post["text"] for post in posts], as_numpy=True)
    rows = (
        post
        | {
            "narratives": [*filter(None, [classes[own.argmax()]])],
            "probabilities": {x: p for x, p in zip(classes, own.tolist(), strict=True) if x},
        }
        for post, own in zip(posts, chances, strict=True)
    )
    write(Path(output), rows)
    Path(output).with_suffix(".seconds").write_text(str(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
