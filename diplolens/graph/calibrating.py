"""Calibrating new labels on a sample of the user's own posts, before any of them is labelled."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain, islice

import numpy as np

from diplolens.agents.examiner import Question, Request, error_of
from diplolens.backends.dispatch import OVER_BUDGET
from diplolens.calibration.new_labels import (
    Answered,
    Features,
    FileCalibration,
    NewLabels,
    doubt,
    post_key,
)
from diplolens.codebook.schema import Codebook
from diplolens.graph.system import Sample
from diplolens.graph.team import Team
from diplolens.posts.post import Post
from diplolens.posts.text import words
from diplolens.signals.maths import Floats
from diplolens.terminal import progress

_POSTS_AN_ACTOR = 2000
_PASSAGES_A_DOCUMENT = 200
_GROWTH = 10
"""A label is calibrated again once its sample could be this many times as large."""
_FEWEST_TO_TEACH = 40
"""Of a smaller file, the LLM simply reads every post."""
_FEWEST_TAUGHT, _MOST_TAUGHT, _SHARE_TAUGHT = 150, 800, 1 / 6
_ROUNDS = 5
_READ_ANYWAY, _READ_SHARE = 300, 1 / 6
"""At `balanced` the LLM reads about this many posts at most, and this share of the file."""
_WORTH_READING = 0.05
"""The doubt below which it never reads a post."""
_MOST_FAILURES = 1 / 4


def draw_sample(
    shuffled: Iterable[Post], codebook: Codebook, split: Callable[[Post], list[Post]]
) -> Sample:
    """The first posts and passages of each actor, so that a rare one has enough."""
    posts, counts, total, rng = list[Post](), Counter[str | None](), 0, random.Random(0)
    for post in shuffled:
        parts = split(post)
        actor = post.attribution.actor if post.attribution else None
        actor = codebook.actor_named(post.country) if post.country else actor
        room = min(_POSTS_AN_ACTOR - counts[actor], _PASSAGES_A_DOCUMENT, len(parts))
        posts += rng.sample(parts, room) if room else ()
        counts[actor], total = counts[actor] + room, total + len(parts)
    return Sample(rng.sample(posts, len(posts)), total)


def _share_to_read(total: int) -> float:
    """The most of a file that the LLM reads for new labels at `balanced`."""
    return min(_READ_SHARE + _READ_ANYWAY / max(total, 1), 1.0)


def calibrate(team: Team, sample: Sample, *, shown: bool = False) -> bool:
    """Does nothing if the run has a calibration. False if the cost limit stopped it."""
    if (new := team.new_labels) is None:
        return True
    found = ((post, team.identifier.identify(post).actor) for post in sample.posts)
    posts = [(post, actor) for post, actor in found if new.applying(actor) and words(post.text)]
    counts = Counter(label.id for _, actor in posts for label in new.applying(actor))
    if all(count < _GROWTH * new.calibration.posts.get(x, 0) for x, count in counts.items()):
        return True
    features = list[Features]()
    with progress("Calibrating", len(posts), shown and len(posts) > _FEWEST_TAUGHT) as bar:
        for each in team.pool.map(lambda pair: new.features(*pair), posts):
            features.append(each)
            bar.update()
    calibration: FileCalibration | None = new.scaled(features)
    if calibration and len(posts) < _FEWEST_TO_TEACH:
        calibration = new.taught(calibration, [])
    elif calibration and new.models:
        total = round(sample.total * len(posts) / len(sample.posts))
        calibration = _Teaching(team, new, calibration, features, shown).run(total)
    if calibration:
        new.keep(calibration)
    return calibration is not None


def assume_calibration(team: Team, sample: Sample) -> None:
    """For an estimate: the LLM reads as large a share of the sample as it may of the file."""
    assert team.new_labels is not None
    count = math.ceil(len(sample.posts) * _share_to_read(sample.total))
    read = random.Random(0).sample(sample.posts, count * bool(team.new_labels.models))
    keys = [post_key(post, team.identifier.identify(post).actor) for post in read]
    assumed = team.new_labels.calibration.model_copy(update={"read": keys, "least_chance": 1.0})
    team.new_labels.keep(assumed)


@dataclass
class _Teaching:
    """Has the LLM read posts: some at random, then the likeliest, then those most in doubt."""

    team: Team
    new: NewLabels
    calibration: FileCalibration
    sample: list[Features]
    shown: bool
    read: dict[int, Answered] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)

    def run(self, total: int) -> FileCalibration | None:
        """None if the cost limit was reached. The answers so far are kept in the run."""
        ranked = [self.new.ranked(self.calibration.scales, each) for each in self.sample]
        count = round(min(total * _SHARE_TAUGHT, len(ranked) * _share_to_read(total), _MOST_TAUGHT))
        count = max(count, _FEWEST_TAUGHT)
        with progress("Teaching", min(count, len(ranked)), self.shown) as bar:
            step = count if len(ranked) <= count else count // _ROUNDS
            self._ask(range(len(ranked)), step, bar.update, at_random=True)
            self._ask(_likeliest(ranked), step, bar.update)
            for _ in range(_ROUNDS - 2 if step < count else 0):
                self._ask(np.argsort(-self._doubts(ranked)).tolist(), step, bar.update)
        if OVER_BUDGET in self.errors.values():
            return None
        update: dict[str, object] = {"least_chance": self._least_doubt(ranked, total)}
        if len(self.errors) > count * _MOST_FAILURES or len(self.errors) > len(self.read):
            update = {"posts": {}}  # The LLM is asked about every post, and it is tried again.
        return self.calibration.model_copy(update=update)

    def _ask(
        self,
        order: Iterable[int],
        count: int,
        report: Callable[[int], object],
        *,
        at_random: bool = False,
    ) -> None:
        """About the first posts in this order that have not been asked about."""
        fresh = [n for n in dict.fromkeys(order) if n not in self.read and n not in self.errors]
        models = self.team.examiner.models.values()
        width = 4 * max(model.backend.batch_size * model.backend.concurrency for model in models)
        for chunk in batched(islice(fresh, count), width):
            replies = self.team.examiner.ask([self._request(self.sample[n]) for n in chunk])
            for n, answers in zip(chunk, replies, strict=True):
                if error := error_of(answers):
                    self.errors[n] = error
                else:
                    said = {answer.question.text: answer.log_odds for answer in answers}
                    self.read[n] = Answered(self.sample[n], said, at_random)
            report(len(chunk))

    def _request(self, features: Features) -> Request:
        questions = [
            Question(text, self.new.aggregator.role(label.id))
            for label in self.new.applying(features.actor)
            for text in label.checklist
        ]
        return Request(features.actor, features.post.text, questions)

    def _doubts(self, ranked: Sequence[dict[str, float]]) -> Floats:
        """Teaches the heads. Returns the doubt that they leave about each post of the sample."""
        self.calibration = self.new.taught(self.calibration, [*self.read.values()])
        heads, weight = self.calibration.heads, self.new.weight
        return np.array(
            [
                doubt(weight(z) + heads[label].foresee(vector) for label, z in own.items())
                for own, vector in zip(ranked, (each.vector for each in self.sample), strict=True)
            ]
        )

    def _least_doubt(self, ranked: Sequence[dict[str, float]], total: int) -> float:
        """The doubt from which the LLM can read every post, and stay within its share."""
        doubts = self._doubts(ranked)
        order = np.argsort(-doubts).tolist()
        # Each sampled post stands for some outside the sample, and for itself if it is unread.
        outside = total / len(order) - 1
        counts = np.cumsum([outside + (n not in self.read) for n in order])
        place = np.searchsorted(counts, _share_to_read(total) * total - len(self.read), "right")
        return max(float(doubts[order[place]]) if place < len(order) else 0.0, _WORTH_READING)


def _likeliest(ranked: Sequence[dict[str, float]]) -> list[int]:
    """Each label's best post, then each one's second best, and so on."""
    places = []
    for label in dict.fromkeys(chain.from_iterable(ranked)):
        best = sorted((-own[label], n) for n, own in enumerate(ranked) if label in own)
        places += [(place, n) for place, (_, n) in enumerate(best)]
    return [n for _, n in sorted(places)]
