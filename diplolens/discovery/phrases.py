"""Key phrases, which name a claim where no LLM does."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Set
from functools import cache

import numpy as np
import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from diplolens.discovery.claims import Claim, Wording, capitalised, distinct
from diplolens.discovery.corpus import Corpus, Passage
from diplolens.posts.text import IDEOGRAPH, plain
from diplolens.screener.embedding import embed, unit
from diplolens.signals.maths import Floats

_BREAK = re.compile(r"@\w+|[^\w\s'’-]|\s-|\b\d\w*|['’]s\b")
_WORD = re.compile(rf"[{IDEOGRAPH}]|[^\W{IDEOGRAPH}]+(?:['’-][^\W{IDEOGRAPH}]+)*")
_UNSPACED = re.compile(rf"(?<=[{IDEOGRAPH}]) (?=[{IDEOGRAPH}])")
_MOST_WORDS, _MOST_IDEOGRAPHS = 3, 4
_MEMBERS_READ, _OTHERS_READ = 200, 3000
_CANDIDATES, _IN_NAME, _IN_DESCRIPTION = 25, 3, 6
_ENOUGH_ENGLISH = 0.25
_LEAST_EXCESS = 0.01
"""Keeps the commonest phrases first where a claim has all of its actor's posts."""
_LONGEST_NAME = 60


class KeyPhrases:
    """Phrases that are commoner in a claim than elsewhere, and close to it in meaning."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._mean = corpus, corpus.embeddings.mean(0)
        self._actors = dict(corpus.by_actor())
        self._usual_rates = cache(self._count_usual_rates)

    def wording(self, claim: Claim) -> Wording:
        members = distinct(self._corpus, claim.members)[:_MEMBERS_READ]
        passages = [self._corpus.passages[member] for member in members]
        centre = unit(self._corpus.embeddings[members].mean(0) - self._mean)
        candidates = self._candidates(claim.actor, passages)
        phrases = self._best(candidates, centre) or [plain(passages[0].text)[:_LONGEST_NAME]]
        name = ", ".join(phrases[:_IN_NAME])
        description = f"Makes a claim about: {', '.join(phrases[:_IN_DESCRIPTION])}."
        return Wording(capitalised(name), description)

    def _candidates(self, actor: str | None, passages: list[Passage]) -> dict[str, float]:
        """Phrases in the claim's main language, each scored by how much commoner it is there."""
        languages = Counter(passage.language for passage in passages)
        in_english = languages["en"] >= _ENOUGH_ENGLISH * len(passages)
        language = "en" if in_english else languages.most_common(1)[0][0]
        found = [_phrases(passage) for passage in passages if passage.language == language]
        counts = Counter(key for own in found for key in own)
        spellings = Counter(phrase for own in found for phrase in own.values())
        spelt = {phrase.casefold(): phrase for phrase, _ in reversed(spellings.most_common())}
        usual, scores = self._usual_rates(actor, language), {}
        for key, count in counts.items():
            rate, words = (count - 0.5) / len(found), len(_WORD.findall(key))
            excess = max(math.log(rate / usual.get(key, 1 / _OTHERS_READ)), _LEAST_EXCESS)
            scores[spelt[key]] = rate * excess * (words if count > 1 else 1 / words)
        scores.pop(actor or "", None)
        return dict(Counter(scores).most_common(_CANDIDATES))

    def _count_usual_rates(self, actor: str | None, language: str | None) -> dict[str, float]:
        """The share of the actor's posts in this language that has each phrase."""
        own = (self._corpus.passages[position] for position in self._actors[actor])
        every = [passage for passage in own if passage.language == language]
        read = every[:: math.ceil(len(every) / _OTHERS_READ)]
        counts = Counter(key for passage in read for key in _phrases(passage))
        return {key: count / len(read) for key, count in counts.items()}

    def _best(self, scores: dict[str, float], centre: Floats) -> list[str]:
        """The phrases in order, without those that share a word's stem with a better one."""
        phrases, chosen, used = list(scores), [], set[str]()
        closeness = np.maximum(unit(embed(phrases) - self._mean) @ centre, 0)
        for index in np.argsort(-closeness * np.sqrt([*scores.values()]), kind="stable"):
            stems = {word[:5] for word in _WORD.findall(phrases[index].casefold())}
            if not stems & used:
                chosen.append(phrases[index])
                used |= stems
        return chosen


def _phrases(passage: Passage) -> dict[str, str]:
    """Each phrase of the text as it is written, by its form in lower case."""
    stop_words = _stop_words(passage.language)
    return {
        phrase.casefold(): phrase
        for stretch in _BREAK.split(plain(passage.text))
        for phrase in _runs_of_words(_WORD.findall(stretch), stop_words)
    }


def _runs_of_words(words: list[str], stop_words: Set[str]) -> Iterator[str]:
    """Those that neither begin nor end with a stop word."""
    edges = [n for n, word in enumerate(words) if word.casefold() not in stop_words]
    for index, start in enumerate(edges):
        for end in edges[index : index + _MOST_IDEOGRAPHS]:
            phrase = _UNSPACED.sub("", " ".join(words[start : end + 1]))
            if end - start < (_MOST_WORDS if " " in phrase else _MOST_IDEOGRAPHS) and phrase[1:]:
                yield phrase


@cache
def _stop_words(language: str | None) -> frozenset[str]:
    # stopwordsiso's English list has words such as world, state and free.
    own = ENGLISH_STOP_WORDS if language == "en" else stopwordsiso.stopwords(language or "")
    return frozenset({*own, "rt"})
