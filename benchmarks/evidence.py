"""Is a quote faithful? Deleting it should cost more than deleting another span as long."""

import random
from statistics import fmean

import diplolens
from benchmarks.common import dev_posts, parser, read, write
from diplolens import Settings
from diplolens.posts.text import clauses, plain


def rival(text: str, start: int, end: int, rng: random.Random) -> int | None:
    """Where another span starts: clear of the quote, or as clear as there is room for."""
    length, last = end - start, clauses(text)[-1].end
    starts = [
        at for at in range(last - length + 1) if at != start and (not at or text[at - 1].isspace())
    ]
    clear = [at for at in starts if abs(at - start) >= length]
    return rng.choice(clear) if clear else max(starts, key=lambda at: abs(at - start), default=None)


def in_peoples_spans(posts, results) -> None:
    """The share of the loaded-language quotes' characters that people marked as manipulative."""
    inside, chance, total = 0, 0.0, 0
    for post, result in zip(posts, results, strict=True):
        marked = {at for start, end in post["spans"] or () for at in range(start, end)}
        for quote in result["evidence"] if "loaded_language" in post["techniques"] else ():
            if quote["label"] == "loaded_language":
                own = range(quote["start"], quote["end"])
                inside, total = inside + len(marked.intersection(own)), total + len(own)
                chance += len(own) * len(marked) / len(post["text"])
    print(f"Of {total} characters, {inside / total:.1%} marked, {chance / total:.1%} by chance.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--posts", type=int, default=500)
    given, rng = arguments.parse_args(), random.Random(0)

    def labelled(posts):
        source = write(given.work / "evidence-in.jsonl", posts)
        diplolens.label(
            source, given.work / "evidence.jsonl", settings=Settings(effort="fast"), overwrite=True
        )
        return read(given.work / "evidence.jsonl")

    marked = read(given.data / "other-codebook" / "unlp-dev.jsonl")
    in_peoples_spans(marked, labelled([{"text": post["text"]} for post in marked]))
    posts = dev_posts(given.data)[: given.posts]
    cut, labels, shares = [], [], []
    for post, result in zip(posts, labelled(posts), strict=True):
        text = post["text"]
        for quote in result["evidence"] if len(clauses(text)) > 1 else []:
            start, length = quote["start"], quote["end"] - quote["start"]
            if (other := rival(text, start, quote["end"], rng)) is not None:
                cut += [post | {"text": text[:at] + text[at + length :]} for at in (start, other)]
                labels.append(quote["label"])
                shares.append(len(plain(quote["quote"])) / len(plain(text)))
    left = [result["probabilities"] for result in labelled(cut)]
    wins = [
        ours[label] < theirs[label]
        for label, ours, theirs in zip(labels, left[::2], left[1::2], strict=True)
    ]
    print(f"{len(wins)} quotes, on average {fmean(shares):.0%} of their post.")
    print(f"Deleting the quote lowered the probability more in {fmean(wins):.1%}.")


if __name__ == "__main__":
    main()
