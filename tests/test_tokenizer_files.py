from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from diplolens.hub import fetch
from diplolens.screener import tokenizer_files
from diplolens.screener.fitted import Fitted
from diplolens.screener.tokenizer_files import load_tokenizer
from tests.conftest import POSTS

PIECES = [("<unk>", 0.0), ("a", -1.0), ("b", -1.0), ("ab", -1.5)]


def saved(name, pieces=PIECES, splitter=None, added=()):
    tokenizer = Tokenizer(models.Unigram(pieces, 0, False))
    tokenizer.pre_tokenizer = splitter
    tokenizer.add_tokens(list(added))
    tokenizer.save(name)
    return Path(name)


def test_the_screeners_tokens_are_those_of_its_file():
    path = fetch(Fitted().manifest.base, "tokenizer.json")
    ours, plain = load_tokenizer(path), Tokenizer.from_file(str(path))
    plain.no_padding()
    plain.encode_special_tokens = True
    for text in ["a <mask> b </s> 合作共赢 ﬁ🇯🇵", *(post["text"] for post in POSTS)]:
        found, expected = ours.encode(text), plain.encode(text)
        assert (found.ids, found.offsets) == (expected.ids, expected.offsets)


@pytest.mark.parametrize(
    ("options", "tokens", "vocabularies"),
    [
        ({"splitter": pre_tokenizers.Split("b", "isolated")}, ["a", "b", "a"], 1),
        ({"pieces": [*PIECES, ("aba", -1.0)]}, ["aba"], 2),
        ({"added": ["ba"]}, ["a", "ba"], 1),
    ],
)
def test_tokenizers_share_only_an_equal_vocabulary(options, tokens, vocabularies, monkeypatch):
    monkeypatch.setattr(tokenizer_files, "_models", {})
    first, second = load_tokenizer(saved("1.json")), load_tokenizer(saved("2.json", **options))
    assert (first.encode("aba").tokens, second.encode("aba").tokens) == (["ab", "a"], tokens)
    assert len(tokenizer_files._models) == vocabularies
