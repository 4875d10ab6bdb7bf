"""How far one decode is from asking each question alone, and from sharing it with other posts."""

import numpy as np

from benchmarks.common import CODEBOOK, parser, read, shuffled
from diplolens import Query, Settings
from diplolens.agents.examiner import brief
from diplolens.backends.opening import open_backend
from diplolens.posts.text import plain


def main() -> None:
    posts = shuffled(read(parser(__doc__).parse_args().data / "unlabelled.jsonl"))[:3]
    settings = Settings()
    backend = open_backend(settings.model, settings, None)
    questions = tuple(technique.checklist[0] for technique in CODEBOOK.techniques[:4])
    queries = [Query(post["country"], plain(post["text"]), questions) for post in posts]

    def scores(batches):
        return np.concatenate(
            [r.log_odds for batch in batches for r in backend.ask(brief(CODEBOOK), batch)]
        )

    together = scores([query] for query in queries)
    alone = scores([Query(q.author, q.text, (one,))] for q in queries for one in questions)
    mixed = scores([queries[::-1]]).reshape(len(queries), -1)[::-1].ravel()
    for name, other in (
        ("each question alone", alone),
        ("all posts in one decode, reversed", mixed),
    ):
        gaps = np.abs(together - other)
        print(
            f"{name}: mean gap {gaps.mean():.3f}, largest {gaps.max():.3f}, of {len(gaps)} log-odds"
        )


if __name__ == "__main__":
    main()
