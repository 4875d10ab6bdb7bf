"""The fine-tuned systems, for real, on invented posts and small models."""

import itertools
import json
from pathlib import Path

import pytest
import torch
import transformers

import diplolens
from diplolens import DiplolensError, EncoderRecipe, PropaLTLRecipe, Settings
from diplolens.backends.dispatch import Budget
from diplolens.baselines.classifier import Classifier
from diplolens.baselines.helpers import open_helpers
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from tests.conftest import cli, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK, Scripted
from tests.test_fit import PLACES, RECIPE

TEMPLATES = {
    ("en", "The {} idiots in {} are vile liars."): ["name_calling"],
    ("en", "Office {} in {} opens at nine."): [],
    ("es", "Los {} idiotas de {} son unos mentirosos."): ["name_calling"],
    ("es", "La oficina {} de {} abre a las nueve."): [],
}
ROWS = [
    {
        "text": text.format(count, place),
        "language": language,
        "country": "China",
        "account": place,
        "techniques": techniques,
        "narratives": ["CH1"] * (count == 6),
        "mood": "angry" if count == 6 else "calm",
    }
    for ((language, text), techniques), place, count in itertools.product(
        TEMPLATES.items(), PLACES, (2, 6)
    )
]


class Translator(Scripted):
    """Half of its translations lose their propaganda, which the filter should find."""

    def write(self, chat):
        into = "es" if "into Spanish" in chat.turns[0] else "en"
        rude, polite = (text for language, text in TEMPLATES if language == into)
        return diplolens.Reply(text=(rude if " 6 " in chat.turns[-1] else polite).format(9, "Mor"))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """The first layer of a real encoder, as dozens of copies are trained."""
    folder = tmp_path_factory.mktemp("encoder")
    transformers.AutoTokenizer.from_pretrained(RECIPE.encoder).save_pretrained(folder)
    transformers.AutoModel.from_pretrained(RECIPE.encoder, num_hidden_layers=1).save_pretrained(
        folder
    )
    return str(folder)


def labelled(folder, rows, **settings):
    source = write_jsonl("new.jsonl", rows)
    diplolens.label(source, "out.jsonl", settings=Settings(fitted=folder, **settings))
    return read_jsonl("out.jsonl")


def test_the_encoder_with_every_option(encoder, small_model):
    result = cli(
        *("baseline", "encoder", write_jsonl("train.jsonl", ROWS), "-o", "tuned"),
        *("--encoder", encoder, "--epochs", 6, "--batch-size", 8, "--decay", 0.01),
        *("--rate", 1e-6, "--rate", 1e-3, "--features", "--context-column", "mood"),
        *("--paraphrases", 3, "--model", small_model),
    )
    assert result.returncode == 0, result.stderr
    trials = json.loads(Path("tuned/results.json").read_text())
    assert [trial["rate"] for trial in trials] == [1e-6, 1e-3]
    found = labelled("tuned", ROWS)
    assert [row["techniques"] for row in found] == [row["techniques"] for row in ROWS]
    lowercase_shouting, angry = labelled("tuned", [ROWS[0], ROWS[0] | {"mood": "angry"}])
    assert angry["probabilities"]["CH1"] > lowercase_shouting["probabilities"]["CH1"]
    with pytest.raises(DiplolensError, match="no column 'mood'"):
        labelled("tuned", [{"text": "Hello."}])


def test_an_interrupted_grid_goes_on_and_a_finished_one_is_not_replaced(encoder, monkeypatch):
    recipe = EncoderRecipe(encoder, 1, (16,), (0.01,), (1e-4, 1e-3))
    rates, learn, train = [], Classifier.learn, write_jsonl("train.jsonl", ROWS)

    def interrupt_once(model, items, targets, hyper, seed):
        rates.append(hyper.rate)
        if len(rates) == 2:
            raise KeyboardInterrupt
        learn(model, items, targets, hyper, seed)

    monkeypatch.setattr(Classifier, "learn", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        diplolens.fit_encoder(train, "tuned", recipe=recipe)
    assert len(diplolens.fit_encoder(train, "tuned", recipe=recipe)) == 2
    assert rates == [1e-4, 1e-3, 1e-3]
    with pytest.raises(DiplolensError, match="--overwrite"):
        diplolens.fit_encoder(train, "tuned", recipe=recipe)


def test_propaltl_makes_its_runs_filters_translations_and_labels(encoder):
    both = {"en": "llm", "es": "llm"}
    recipe = PropaLTLRecipe(
        dict.fromkeys(both, encoder), both, both, None, 4, 8, 1e-3, 40, 1, "filtered-context"
    )
    studies = diplolens.fit_propaltl(
        write_jsonl("train.jsonl", ROWS),
        "ltl",
        recipe=recipe,
        settings=Settings(model=Translator()),
    )
    for study in studies.values():
        assert (len(study.runs), [*study.curve]) == (5, ["25%", "50%", "75%", "100%"])
        assert study.runs["filtered"].mean == 1
        translated, filtered = study.additions.values()
        assert 0 < filtered.posts < translated.posts
        assert filtered.divergence < translated.divergence
        assert filtered.shared_accounts == filtered.accounts
    french = {"text": "Bonjour.", "language": "fr"}
    *found, other = labelled("ltl", [*ROWS, french], model=Translator())
    assert [row["propaganda"] for row in found] == [bool(row["techniques"]) for row in ROWS]
    assert (other["status"], "language fr" in other["error"]) == ("failed", True)


def test_real_models_translate_and_name_emotions(small_model, encoder):
    torch.manual_seed(0)
    moods = {0: "JOY", 1: "ANGER"}
    kind = transformers.AutoModelForSequenceClassification
    always_angry = kind.from_pretrained(encoder, id2label=moods)
    always_angry.classifier.bias.data = torch.tensor([-50.0, 50.0])
    always_angry.save_pretrained("moods")
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained("moods")
    texts = ["The house is big."]
    with (
        writing(None) as database,
        open_helpers(
            Settings(model=small_model), CODEBOOK, Recorder(database), Budget()
        ) as helpers,
    ):
        assert " es " in helpers.translate(texts, "en", "es", "google/flan-t5-small")[0]
        assert helpers.translate(texts, "en", "es", "llm")[0]
        assert helpers.emotions(texts, "moods") == ["anger"]
        assert helpers.emotions(texts, "llm")[0] in (
            "joy",
            "sadness",
            "anger",
            "fear",
            "surprise",
            "disgust",
        )


def test_the_emotion_is_the_one_that_the_llm_agrees_with_most():
    model = Scripted(lambda text, question: question.split()[-1] in text)
    with (
        writing(None) as database,
        open_helpers(Settings(model=model), CODEBOOK, Recorder(database), Budget()) as helpers,
    ):
        assert helpers.emotions(["Such fear.", "Such disgust."], "llm") == ["fear", "disgust"]
