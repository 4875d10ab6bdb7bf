"""`discover` beside BERTopic, with the same embeddings and count: mean best F1 on known narratives.

Neither sees the posts' labels. The LLM is not used.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean

import diplolens
from benchmarks.common import parser, read, row, write
from diplolens import Run, Settings
from diplolens.discovery.clustering import find_claims
from diplolens.discovery.corpus import Corpus
from diplolens.runs.store.embeddings import RunEmbeddings

SETS = {
    "later-train": ("model-labelled/later-train.jsonl", None),
    "later-dev": ("model-labelled/later-dev.jsonl", None),
    "cards-train": ("other-codebook/cards-train.jsonl", 2000),
}
GIVEN = ("id", "language", "country", "user_name", "text")


def mean_best_f1(groups, known):
    """For each known narrative, the F1 of the group of rows that matches it best."""
    return fmean(
        max(2 * len(own & group) / (len(own) + len(group)) for group in groups)
        for own in known.values()
    )


def without_screener(corpus):
    passages = [passage._replace(narratives=()) for passage in corpus.passages]
    return replace(corpus, passages=passages, probabilities=0 * corpus.probabilities)


def bertopic_groups(corpus, claims, labelled):
    """BERTopic's defaults on each actor's posts, reduced to as many topics as it has claims."""
    from bertopic import BERTopic

    counts, groups = Counter(claim.actor for claim in claims), defaultdict(set)
    for actor, positions in corpus.by_actor():
        passages = [corpus.passages[position] for position in positions]
        if any(passage.row in labelled for passage in passages):
            model = BERTopic(language="multilingual", nr_topics=counts[actor] + 1)  # One is noise.
            model.umap_model.random_state = 0
            topics, _ = model.fit_transform(
                [p.text for p in passages], corpus.embeddings[positions]
            )
            for passage, topic in zip(passages, topics, strict=True):
                groups[actor, topic].add(passage.row)
    return [group for (_, topic), group in groups.items() if topic >= 0]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    given, settings = arguments.parse_args(), Settings(effort="fast")
    row("Posts", "Screener", "Known", "Claims", "`discover`", "BERTopic", "Its topics", "Ratio")
    for name in given.sets:
        file, size = SETS[name]
        posts, known = read(given.data / file)[:size], defaultdict(set)
        for number, post in enumerate(posts):
            for narrative in post.get("narratives") or ():
                known[narrative].add(number)
        labelled = set().union(*known.values())
        unlabelled = ({key: post[key] for key in GIVEN if key in post} for post in posts)
        source = write(given.work / f"discover-{name}.jsonl", unlabelled)
        path = diplolens.label(source, run=source.with_suffix(".run"), settings=settings).run
        with Run.open(path) as run:
            corpus = Corpus.of(run, RunEmbeddings(run.database, path), settings)
        for used, own in (("used", corpus), ("not used", without_screener(corpus))):
            claims = find_claims(own)
            groups = [{own.passages[member].row for member in claim.members} for claim in claims]
            topics = bertopic_groups(own, claims, labelled)
            actors = {passage.actor for passage in own.passages if passage.row in labelled}
            count = sum(claim.actor in actors for claim in claims)
            ours, theirs = mean_best_f1(groups, known), mean_best_f1(topics, known)
            figures = f"{ours:.3f}", f"{theirs:.3f}", len(topics), f"{ours / theirs:.2f}"
            row(f"{name} ({len(posts):,})", used, len(known), count, *figures)


if __name__ == "__main__":
    main()
