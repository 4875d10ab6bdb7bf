"""`fit`, for real, on invented posts and a small encoder."""

import itertools
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import diplolens
from diplolens import DiplolensError, Recipe, Run, Settings
from diplolens.calibration.rules import Sample, with_gain
from diplolens.hub import fetch
from diplolens.posts.post import Labels, Post
from diplolens.screener.encoder import Encoder, Vocabulary
from diplolens.screener.fitted import BUILT_IN, Fitted
from diplolens.screener.training import trainer
from diplolens.screener.training.blending import HeldOut
from diplolens.screener.training.examples import Example, read_examples, split
from diplolens.screener.training.export import export
from diplolens.screener.training.network import Network
from diplolens.screener.training.origins import Origin, joined, origin_matrix
from tests.conftest import POSTS, cli, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK

RECIPE = Recipe("sentence-transformers/all-MiniLM-L6-v2", epochs=2)
CODEBOOK_YAML = """
format: 1
name: Valdoria
version: 1
actors: [{id: VA, name: Valdoria}]
techniques: [{id: insult, name: Insult, description: Insults someone.}]
narratives:
  - {id: VA1, actor: VA, name: Generous, description: Says Valdoria gives aid.}
  - {id: VA2, actor: VA, name: Ancient, description: Says Valdoria is ancient.}
"""
PLACES = ["Arn", "Bel", "Cor", "Dun", "Esk", "Fal", "Gor", "Hal", "Isk", "Jor", "Kel", "Lom"]
TEMPLATES = {
    "The {} idiots in {} are vile liars.": {"techniques": ["insult"], "narratives": []},
    "Some {} thugs of {} are fools.": {"propaganda": True, "techniques": None},
    "Valdoria donated {} tents to {}.": {"techniques": [], "narratives": ["VA1"]},
    "Office {} in {} opens at nine.": {"techniques": [], "narratives": []},
}
ROWS = [
    {
        "id": template + place + count,
        "country": "Valdoria",
        "text": template.format(count, place),
        **labels,
    }
    for (template, labels), place, count in itertools.product(
        TEMPLATES.items(), PLACES, ("two", "six", "ten")
    )
]


def set_up(folder):
    (folder / "book.yaml").write_text(CODEBOOK_YAML)
    return write_jsonl(folder / "train.jsonl", ROWS), Settings(
        effort="fast", codebook=folder / "book.yaml"
    )


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    train, settings = set_up(folder := tmp_path_factory.mktemp("fit"))
    return diplolens.fit(train, folder / "fitted", settings=settings, recipe=RECIPE)


def examples_of(path, settings):
    return read_examples([path], diplolens.Codebook.load(settings.codebook), diplolens.Layout())


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix in (".json", ".onnx")
    }


def test_a_fitted_folder_labels_new_posts_and_the_llm_covers_what_had_no_example(
    fitted, small_model
):
    shutil.copytree(fitted, "fitted")
    set_up(Path())
    common = "--codebook", "book.yaml", "--model", small_model
    result = cli(
        "fit",
        "train.jsonl",
        "-o",
        "fitted",
        "--encoder",
        RECIPE.encoder,
        "--epochs",
        2,
        "--effort",
        "thorough",
        *common,
    )
    assert "already fitted" in result.stderr
    texts = [
        "These idiots are vile liars.",
        "Valdoria donated blankets to Mor.",
        "The office opens at ten.",
    ]
    write_jsonl("new.jsonl", [{"text": text, "country": "Valdoria"} for text in texts])
    assert (
        cli("label", "new.jsonl", "-o", "out.jsonl", "--fitted", "fitted", *common).returncode == 0
    )
    rows = read_jsonl("out.jsonl")
    assert [(row["techniques"], row["narratives"]) for row in rows] == [
        (["insult"], []),
        ([], ["VA1"]),
        ([], []),
    ]
    with Run.open("out.run") as run:
        assert run.settings["models"]["extractor"]["calibration"] == "fitted"
        assert next(run.traces()).steps[-2].note == "asked: the screener has no signal"


def test_an_interrupted_fit_ends_with_the_same_weights(fitted, monkeypatch):
    train, settings = set_up(Path())
    steps, offset = [], Network.offset

    def interrupt_once(*arguments):
        steps.append(1)
        if len(steps) == 4:
            raise KeyboardInterrupt
        monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0 if len(steps) == 3 else 1000)
        return offset(*arguments)

    monkeypatch.setattr(Network, "offset", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        diplolens.fit(train, "again", settings=settings, recipe=RECIPE)
    with pytest.raises(DiplolensError, match="interrupted"):
        diplolens.explain("Hello.", settings=Settings(fitted="again"))
    assert list(Path("again").rglob("*checkpoint.safetensors"))
    diplolens.fit(train, "again", settings=settings, recipe=RECIPE)
    assert contents(Path("again")) == contents(fitted)
    training, held_out = map(len, split(examples_of(train, settings), 0))
    batches = RECIPE.epochs * math.ceil(training / 16) + math.ceil(2 * held_out / 16)
    assert len(steps) == batches + 1, "only the interrupted step is done again"


@pytest.mark.parametrize("rank", [0, 4])
def test_the_int8_graph_matches_torch_for_an_xlm_roberta(rank):
    torch.manual_seed(0)
    base = "ibm-granite/granite-embedding-107m-multilingual"
    vocabulary = Vocabulary(base)
    network = Network(fetch(base, "config.json").parent, 50, rank).eval()
    for name, parameter in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.02)
    ids = [vocabulary.tokenizer.windows("Valdoria:", post["text"])[0].ids for post in POSTS]
    export(network, ids[4:], Path("e.onnx"))
    assert str(Path(torch.__file__).parent).encode() not in Path("e.onnx").read_bytes()
    assert (Path("e.onnx").stat().st_size < 2e6) == bool(rank)
    encoder, ids = Encoder(Path("e.onnx"), vocabulary), ids[:4]
    expected = network.log_odds(ids).detach().numpy()
    found = np.array([encoder.token_scores(own).mean(0) for own in ids])
    between_posts = np.abs(expected - expected.mean(0)).mean()
    assert np.abs(found - expected).mean() < between_posts / 4
    assert np.abs(found - expected).max() < between_posts


def test_a_folder_with_other_things_in_it_is_not_replaced(fitted):
    train, settings = set_up(Path())
    with pytest.raises(DiplolensError, match="--overwrite"):
        diplolens.fit(train, fitted, settings=settings, recipe=Recipe(RECIPE.encoder, seed=1))
    with pytest.raises(DiplolensError, match="other files"):
        diplolens.fit(train, ".", settings=settings, recipe=RECIPE)


def test_a_folder_is_not_used_without_its_codebook(fitted):
    with pytest.raises(DiplolensError, match="--codebook"):
        diplolens.explain("Hello.", settings=Settings(fitted=fitted))


def test_a_models_labels_fill_gaps_and_never_replace_the_primary_ones():
    def read(*rows):
        posts = [{"country": "China", "text": f"Post {n}."} | row for n, row in enumerate(rows)]
        return read_examples([posts], CODEBOOK, diplolens.Layout())

    primary = read({"propaganda": False}, {"propaganda": True}, {"propaganda": True})
    model = read(*[{"techniques": own} for own in (["doubt"], ["doubt"], [], ["doubt"])])
    found = joined(primary, model, Origin.MODEL, CODEBOOK)
    targets = [example.targets(CODEBOOK) for example in found]
    assert [(t["propaganda"], t.get("doubt")) for t in targets] == [
        (0, None),
        (1, 1),
        (1, None),
        (1, 1),
    ]
    assert origin_matrix(found, CODEBOOK)[:, :2].tolist() == [[0, 0], [0, 1], [0, 0], [1, 1]]


def test_a_freer_labeller_does_not_move_the_line():
    rng = np.random.default_rng(0)
    scores, by_model = rng.normal(0, 2, 4000), np.arange(4000) % 2
    labels = rng.logistic(scores + 2 * by_model) > 0
    examples = [
        Example(Post("Words."), None, Labels(bool(label)), {"propaganda": origin})
        for label, origin in zip(labels, by_model.tolist(), strict=True)
    ]
    matrix = np.tile(scores[:, None], len(CODEBOOK.outputs))
    blend = HeldOut(examples, CODEBOOK, ["propaganda"]).blends(matrix, matrix)[0]["propaganda"]
    assert (blend.encoder + blend.ngrams, blend.bias) == pytest.approx((1, 0), abs=0.2)


@pytest.mark.parametrize("informative", [True, False])
def test_an_llm_gets_weight_only_where_it_has_a_measured_gain(informative):
    rng, samples = np.random.default_rng(0), []
    questions = CODEBOOK.narratives[0].checklist
    for prior in rng.normal(0, 1, 300).tolist():
        true = float(rng.logistic(prior) > 0)
        answers = {question: rng.normal(2 * true * informative) for question in questions}
        samples.append(Sample({"CH1": true}, {"CH1": prior}, answers))
    assert (with_gain(samples, CODEBOOK)["CH1"].spread > 0) == informative


def test_partly_labelled_rows_teach_only_what_they_know():
    post = {"id": "1", "text": "Words.", "country": "China"}
    first, second = (
        [post | {"propaganda": True, "techniques": None}],
        [post | {"narratives": ["CH1"], "leaning": ["CH2"]}],
    )
    (alone,) = read_examples([first], CODEBOOK, diplolens.Layout())
    (merged,) = read_examples([first, second], CODEBOOK, diplolens.Layout())
    assert alone.targets(CODEBOOK) == {"propaganda": 1}
    assert merged.targets(CODEBOOK) == {
        "propaganda": 1,
        "CH1": 1,
        "CH2": 0.45,
        "CH3": 0,
        "CH4": 0,
        "CH5": 0,
        "CH6": 0,
    }


def test_the_shipped_weights_are_small_current_and_hold_no_pickle():
    from diplolens.calibration.loading import fitted_calibration
    from diplolens.calibration.weights import ModelCalibration

    files = [path for path in BUILT_IN.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 40e6
    assert {path.suffix for path in files} == {".json", ".onnx", ".npz", ".npy"}
    for stored in map(ModelCalibration.load, BUILT_IN.glob("models/*")):
        found = fitted_calibration(stored.model, CODEBOOK, Fitted(), Settings())
        assert found.labels.keys() == CODEBOOK.definition_hashes.keys()
