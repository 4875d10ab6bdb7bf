"""Choosing the phrase to quote."""

from hypothesis import given
from hypothesis import strategies as st

from diplolens.agents.evidence import _best_phrase
from diplolens.posts.text import words

WORDS = st.sampled_from(["vile", "U.S.", "lies!", "done.", "so"])


@given(st.lists(st.tuples(WORDS, st.floats(-5, 5)), min_size=1))
def test_a_phrase_is_short_and_ends_with_its_sentence_at_the_latest(pairs):
    texts, added = zip(*pairs, strict=True)
    first, last = _best_phrase(list(added), words(" ".join(texts)), [0] * len(texts))
    assert 0 <= last - first < 8
    assert not {"lies!", "done."} & {*texts[first:last]}
