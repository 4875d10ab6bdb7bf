from hypothesis import given
from hypothesis import strategies as st

from diplolens.posts.text import clauses, passages, plain, words

PIECES = [
    "word",
    "Dos",
    "U.S.",
    "#TagTwo",
    "@user",
    "https://t.co/x",
    "&amp;",
    "🇪🇺",
    "中文",
    "。",
    " ",
    " ",
    "\n",
    ".",
    ",",
    "!",
    " - ",
    '"',
]
posts = st.lists(st.sampled_from(PIECES), max_size=120).map("".join) | st.text(max_size=200)


@given(posts)
def test_clauses_are_in_order_and_cover_every_word(text):
    found = clauses(text)
    assert "".join(c.plain for c in found).replace(" ", "") == plain(text).replace(" ", "")
    edges = [edge for clause in found for edge in (clause.start, clause.end)]
    assert edges == sorted(edges)
    assert all(clause.plain for clause in found)


@given(posts)
def test_passages_are_bounded_and_lose_nothing(text):
    found = passages(text, 40)
    assert all(len(piece.encode()) <= 40 for piece in found)
    assert "".join("".join(found).split()) == "".join(plain(text).split())


def test_chinese_and_arabic_are_split_at_their_own_stops():
    assert [c.plain for c in clauses("大使馆今天照常开放办公。他们的谎言骗不了任何人！")] == [
        "大使馆今天照常开放办公。",
        "他们的谎言骗不了任何人！",
    ]
    assert len(clauses("السفارة مفتوحة اليوم كالمعتاد، وأكاذيبهم لا تخدع أحدا")) == 2


@given(posts)
def test_every_word_lies_in_the_post_and_none_is_a_link(text):
    assert all(word.plain == plain(text[word.start : word.end]) for word in words(text))
    assert bool(words(text)) == bool(plain(text))


def test_abbreviations_do_not_end_a_clause():
    text = "Today the envoy of the U.S. Senate met us. Hoy la embajada de EE. UU. abre sus puertas."
    assert [text[c.start : c.end] for c in clauses(text)] == [
        "Today the envoy of the U.S. Senate met us.",
        "Hoy la embajada de EE. UU. abre sus puertas.",
    ]


def test_links_go_and_hashtags_become_words():
    assert (
        plain("Trade &amp; aid #StrongerTogether https://t.co/a") == "Trade & aid Stronger Together"
    )
