"""What `similar` loses by embedding only a shortlist, against an exact search."""

from statistics import fmean

from benchmarks.common import parser, read, row, shuffled
from diplolens import Settings
from diplolens.posts.text import plain
from diplolens.runs.similar import SimilarityIndex
from diplolens.runs.store.database import writing
from diplolens.runs.store.embeddings import RunEmbeddings

QUERIES, LIMIT = 20, 20


def main() -> None:
    posts = shuffled(read(parser(__doc__).parse_args().data / "model-labelled/later-train.jsonl"))
    texts, threads = [plain(post["text"]) for post in posts], Settings().threads
    with writing(None) as database:
        empty = RunEmbeddings(database)
        (exact := SimilarityIndex(texts, empty, threads)).embed_all(empty, progress=True)
        found, gaps = [], []
        for text in texts[:QUERIES]:
            best = [*exact.nearest(text, LIMIT).items()][1:]
            listed = [*SimilarityIndex(texts, empty, threads).nearest(text, LIMIT).items()][1:]
            found.append(len(dict(best).keys() & dict(listed).keys()) / LIMIT)
            gaps.append(fmean(dict(best).values()) - fmean(dict(listed).values()))
    row("Posts", f"Of the closest {LIMIT}, found", "Mean cosine lost")
    row(len(texts), f"{fmean(found):.0%}", f"{fmean(gaps):.3f}")


if __name__ == "__main__":
    main()
