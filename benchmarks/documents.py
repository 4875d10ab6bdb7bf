"""Documents joined from dev posts: is a paragraph judged as it is alone?"""

import diplolens
from benchmarks.common import parser, read, row, shuffled, write
from diplolens import Settings

PARAGRAPHS = 12


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--posts", type=int, default=600)
    given = arguments.parse_args()

    def labelled(name, rows):
        source, output = write(given.work / f"{name}-in.jsonl", rows), given.work / f"{name}.jsonl"
        diplolens.label(source, output, settings=Settings(effort="fast"), overwrite=True)
        return read(output)

    posts = shuffled(read(given.data / "techniques" / "dev.jsonl"))[: given.posts]
    alone = labelled("alone", [{"text": p["text"], "country": p["country"]} for p in posts])
    groups = [
        own[start : start + PARAGRAPHS]
        for actor in sorted({post["actor"] for post in alone})
        for own in [[post for post in alone if post["actor"] == actor]]
        for start in range(0, len(own) - PARAGRAPHS + 1, PARAGRAPHS)
    ]
    joined = [{"text": "\n\n".join(p["text"] for p in g), "country": g[0]["actor"]} for g in groups]
    kept = {True: [], False: []}
    for group, document in zip(groups, labelled("joined", joined), strict=True):
        start = 0
        for post in group:
            end = start + len(post["text"])
            found = any(p["techniques"] for p in document["passages"] if start <= p["start"] < end)
            kept[post["propaganda"]].append(found == post["propaganda"])
            start = end + 2
    for name, own in (("Hostile, still found", kept[True]), ("Bland, still clear", kept[False])):
        row(name, len(own), f"{sum(own) / len(own):.1%}")


if __name__ == "__main__":
    main()
