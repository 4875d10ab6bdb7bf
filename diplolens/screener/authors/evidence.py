"""What an account's handle and posts say about its country, as features of each candidate."""

import heapq
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from diplolens.codebook.schema import folded
from diplolens.posts.post import Post, handle, spelt
from diplolens.posts.text import plain
from diplolens.screener.authors.countries import Countries, Mention
from diplolens.screener.authors.handles import SHORT_FORM, Spelling, spellings
from diplolens.screener.language import language_of
from diplolens.screener.ngrams import NgramModel
from diplolens.signals.maths import Floats, sigmoid

MOST_POSTS = 200
"""Read for one account."""
MOST_CHARACTERS = 2000
"""Read as one post."""
UNNAMED = ""
"""The candidate that stands for every country which the account does not name."""
_MOST_OTHERS = 5
_AMPLE_POSTS = 64
"""More posts than this make the means steadier, and the model no bolder."""
_POST_FEATURES = (
    *("trained", "ngrams mean log", "ngrams log mean", "other ngrams mean log"),
    *("other ngrams log mean", "named", "named as own", "log named as own", "share of own"),
    *("log-odds of own", "language", "unnamed"),
)
FEATURES = (
    *_POST_FEATURES,
    *(f"{name} by size" for name in _POST_FEATURES),
    *("handle", "handle ngrams", "other handle ngrams", "handle name", "handle short form"),
    "handle host",
)


class PostEvidence(NamedTuple):
    log_probabilities: Floats
    """By its n-grams: of each trained country, and last of any other."""
    own: dict[str, float]
    """For each country that it names, the log-odds that it does so as the author's own."""
    language_country: str | None


class HandleEvidence(NamedTuple):
    log_probabilities: Floats
    spellings: list[Spelling]


def _sample_order(post: Post) -> tuple[bool, int, str, str]:
    """At random, but with reposts last, as their words are not the account's own."""
    return post.kind == "repost", zlib.crc32(post.text.encode()), post.text, post.language or ""


def sample(posts: Iterable[Post], size: int = MOST_POSTS) -> list[Post]:
    """At most `size` of the posts, each text once, and the same in whatever order they come."""
    first = heapq.nsmallest(size, posts, key=_sample_order)
    return list({post.text: post for post in first}.values())


def pieces(posts: Iterable[Post]) -> Iterator[Post]:
    """The posts, with a long one cut into several."""
    for post in posts:
        for start in range(0, len(post.text), MOST_CHARACTERS):
            yield replace(post, text=post.text[start : start + MOST_CHARACTERS])


def masked(text: str, mentions: Sequence[Mention], kept: Sequence[str]) -> str:
    """The text with one sign for every other country, so that no topic is taken for an author."""
    for country, start, end, _ in reversed(mentions):
        if country not in kept:
            text = f"{text[:start]}¤{text[end:]}"
    return text


@dataclass(frozen=True)
class EvidenceReader:
    trained: Sequence[str]
    """The countries that `texts` and `handles` have an output for, before one for any other."""
    texts: NgramModel
    handles: NgramModel
    contexts: NgramModel
    """Tells "X condemns" from "X's aggression", whatever country X is."""
    countries: Countries

    def post(self, post: Post) -> PostEvidence:
        text = plain(post.text[:MOST_CHARACTERS])
        mentions, log_odds = self.countries.mentions(text), defaultdict(list)
        for mention in mentions:
            log_odds[mention.country].append(self.contexts.log_odds(mention.context).item())
        own = {country: fmean(values) for country, values in log_odds.items()}
        language = post.language or language_of(post.text) or ""
        scores = _log_probabilities(self.texts, masked(text, mentions, self.trained))
        return PostEvidence(scores, own, self.countries.languages.get(language))

    def handle(self, account: str) -> HandleEvidence:
        return HandleEvidence(
            _log_probabilities(self.handles, folded(handle(account))),
            spellings(spelt(account), self.countries.in_handles),
        )


def features(
    trained: Sequence[str], posts: Sequence[PostEvidence], account: HandleEvidence | None
) -> tuple[list[str], Floats]:
    """The candidate countries, and for each a row of `FEATURES`.

    No feature is about one country, so what is learned holds for those that training never saw.
    """
    named, own, spoken = Counter[str](), Counter[str](), Counter[str]()
    for post in posts:
        named.update(post.own.keys())
        own.update({country: sigmoid(log_odds) for country, log_odds in post.own.items()})
        spoken.update(filter(None, [post.language_country]))
    spelt_out = [spelling.country for spelling in account.spellings[:2]] if account else []
    likeliest = [country for country, _ in (own + spoken).most_common() if country not in trained]
    candidates = [*dict.fromkeys([*trained, UNNAMED, *spelt_out, *likeliest[:_MOST_OTHERS]])]

    scores, count = np.array([post.log_probabilities for post in posts]), len(posts)
    mean_log, log_mean = scores.mean(0), np.log(np.exp(scores).mean(0))
    size, all_own, rows = min(math.log(count, _AMPLE_POSTS), 1), sum(own.values()), []
    for at, country in enumerate(candidates):
        known, output = at < len(trained), min(at, len(trained))
        by_ngrams = [mean_log[output], log_mean[output]]
        by_posts = [
            known,
            *([*by_ngrams, 0, 0] if known else [0, 0, *by_ngrams]),
            math.sqrt(named[country] / count),
            math.sqrt(own[country] / count),
            math.log1p(30 * own[country] / count),
            own[country] / (all_own + 0.5),
            sum(post.own.get(country, 0) for post in posts) / (named[country] + 3),
            spoken[country] / count,
            country == UNNAMED,
        ]
        by_handle = _handle_features(account, country, output, known) if account else [0.0] * 6
        rows.append([*by_posts, *(size * value for value in by_posts), *by_handle])
    return candidates, np.array(rows, np.float32)


def claimed(
    trained: Sequence[str], posts: Sequence[PostEvidence], account: HandleEvidence | None
) -> set[str]:
    """The country of the handle, or else those that more posts name than any untrained one."""
    if account and (own := {s.country for s in account.spellings if not s.host}):
        return own
    named = Counter(country for post in posts for country in post.own)
    rival = max((count for country, count in named.items() if country not in trained), default=0)
    return {country for country, count in named.items() if count > rival}


def _handle_features(
    account: HandleEvidence, country: str, output: int, known: bool
) -> list[float]:
    score = float(account.log_probabilities[output])
    own = [s for s in account.spellings if s.country == country]
    letters = max((len(s.letters) for s in own if not s.host), default=0)
    return [
        known,
        *([score, 0] if known else [0, score]),
        letters > SHORT_FORM,
        0 < letters <= SHORT_FORM,
        bool(own) and not letters,
    ]


def _log_probabilities(model: NgramModel, text: str) -> Floats:
    scores = -np.logaddexp(0, -model.log_odds(text))
    normalised: Floats = scores - np.logaddexp.reduce(scores)
    return normalised
