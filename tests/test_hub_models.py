"""Choosing, fetching and converting the model that a hub name stands for."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub.constants
import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, pre_tokenizers

from diplolens import DiplolensError, hub
from diplolens.backends.llamacpp import convert, families
from diplolens.backends.llamacpp.backend import LlamaCpp
from diplolens.backends.llamacpp.context import Context, in_a_row
from diplolens.backends.llamacpp.gguf_files import from_hub
from diplolens.screener.fitted import Fitted
from diplolens.settings import DEFAULT_MODEL
from tests.conftest import SMALL_MODEL, cli

OLD, NEW = "a" * 40, "b" * 40
TEXT = "We've sent 1234567 doses.  ¡Qué año! Посольство закрыто. 合作共赢 <think> 🇯🇵\n\nسفارة"
SPLITTERS = {
    "smollm3": pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(families._LLAMA_3_WORDS), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    ),
    "granite": pre_tokenizers.ByteLevel(add_prefix_space=False),
}
SCALES = {
    "attention_multiplier": 0.05,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.22,
    "logits_scaling": 8.0,
}


class FakeHub:
    """Serves folders as the commits of any repository, into an empty cache."""

    def __init__(self, monkeypatch):
        self.commits, self.main, self.downloads = {}, NEW, []
        self.cache = Path("hub").resolve()
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(self.cache))
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", self.download)
        monkeypatch.setattr(huggingface_hub, "model_info", self.info)

    def publish(self, names, commit=NEW):
        self.commits[commit] = Path(commit)
        for name in names:
            Path(commit, name).parent.mkdir(parents=True, exist_ok=True)
            Path(commit, name).write_text(commit)

    def info(self, repo, revision):
        folder = self.commits[self.main if revision == "main" else revision]
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names])

    def download(self, repo, name, revision, cache_dir=None, dry_run=False):
        commit = self.main if revision == "main" else revision
        source = self.commits[commit] / name
        if dry_run:
            return SimpleNamespace(file_size=source.stat().st_size)
        folder = Path(cache_dir or self.cache, f"models--{repo.replace('/', '--')}")
        target = folder / "snapshots" / commit / name
        for parent in (target.parent, folder / "refs"):
            parent.mkdir(parents=True, exist_ok=True)
        if revision == "main":
            (folder / "refs" / "main").write_text(commit)
        if not target.exists():
            self.downloads.append(name)
            shutil.copy(source, target)
        return str(target)


@pytest.fixture
def fake(monkeypatch):
    return FakeHub(monkeypatch)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A model of each family, with random weights in several shards, and its folder."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    made = {}
    for family, splitter in SPLITTERS.items():
        folder = tmp_path_factory.mktemp(family)
        tokenizer = Tokenizer.from_file(str(hub.fetch(SMALL_MODEL, "tokenizer.json")))
        tokenizer.pre_tokenizer = splitter
        tokenizer.add_tokens(["<think>"])
        tokenizer.save(str(folder / "tokenizer.json"))
        (folder / "chat_template.jinja").write_text("{{ messages[-1].content }}")
        config = AutoConfig.for_model(
            family,
            vocab_size=tokenizer.get_vocab_size() + 3,
            hidden_size=64,
            intermediate_size=64,
            num_hidden_layers=4,
            num_attention_heads=4,
            num_key_value_heads=2,
            initializer_range=0.15,
            tie_word_embeddings=True,
            **dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 2),
            **(SCALES if family == "granite" else {}),
        )
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        model.save_pretrained(folder, max_shard_size="1MB")
        made[family] = SimpleNamespace(folder=folder, model=model, tokenizer=tokenizer)
    return made


def resolve(reference="some/repo", cache="cache"):
    return from_hub(reference, Path(cache), progress=False)


def weights_on_disk():
    return list(Path().rglob("*.safetensors"))


@pytest.mark.parametrize("family", SPLITTERS)
def test_a_converted_family_computes_what_transformers_does(tiny, fake, family):
    import torch

    fake.commits[NEW] = tiny[family].folder
    tokens = tiny[family].tokenizer.encode(TEXT).ids
    expected = tiny[family].model(torch.tensor([tokens])).logits[0, -1, :500].numpy()
    with closing(Context(resolve(), size=256, sequences=1, threads=1, gpu_layers=0)) as context:
        assert context.tokenize(TEXT) == tokens
        context.decode(in_a_row(tokens, 0))
        found = context.logits(len(tokens) - 1, range(500))
    assert np.abs(found - expected).mean() < 0.08 * expected.std()


def test_smollm2_converts_to_the_file_that_stored_answers_belong_to(small_model):
    digest = "484b1a004fbadfbb02e0f9dc8621ce628111e3aa0713ce23015af98c33243ac5"
    assert LlamaCpp(small_model, threads=1).identity == f"gguf:{digest}"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "qwen3"}, "can be converted"),
        ({"model_type": "llama"}, "can be converted"),
        ({"attention_bias": True}, "can be converted"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "can be converted"),
        ({"rope_parameters": None}, "gives no 'rope_theta'"),
    ],
)
def test_what_cannot_be_converted_is_refused_before_its_weights_are_fetched(
    tiny, fake, change, cause
):
    config = Path(shutil.copytree(tiny["granite"].folder, NEW), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    fake.commits[NEW] = config.parent
    with pytest.raises(DiplolensError, match=cause):
        resolve()
    assert not [name for name in fake.downloads if name.endswith(".safetensors")]


def test_a_copied_hub_cache_is_converted_without_the_network(tiny, fake):
    fake.commits[NEW] = tiny["granite"].folder
    online = resolve()
    fake.commits.clear()
    assert resolve(cache="another").read_bytes() == online.read_bytes()


def test_large_weights_stay_on_disk_only_if_they_were_there_before(tiny, fake, monkeypatch):
    monkeypatch.setattr(hub, "_KEPT_UP_TO", 1000)
    fake.commits[NEW] = tiny["granite"].folder
    had = hub.fetch("some/repo", next(tiny["granite"].folder.glob("*.safetensors")).name)
    assert resolve().exists()
    assert [path.resolve() for path in weights_on_disk()] == [had]


def test_an_interrupted_conversion_leaves_no_model_and_keeps_its_download(tiny, fake, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(hub, "_KEPT_UP_TO", 1000)
    fake.commits[NEW] = tiny["granite"].folder
    with monkeypatch.context() as patch:
        patch.setattr(convert.gguf, "quantize", interrupt)
        with pytest.raises(KeyboardInterrupt):
            resolve()
    assert not [path for path in Path("cache").rglob("*gguf*") if path.suffix != ".lock"]
    fake.downloads.clear()
    assert resolve().exists()
    assert fake.downloads == weights_on_disk() == []


@pytest.mark.parametrize(
    ("reference", "others", "best"),
    [
        ("", "mmproj-Q4_0 m-Q8_0", "m-Q4_0"),
        ("", "mtp-m-Q4_0 eagle3-m-Q4_0 dflash-m-Q4_0 MTP/dspark-m-Q4_0", "m-Q4_K_M"),
        ("", "m-Q4_0_4_4 m-Q4_0_8_8 m-Q8_0", "m.q4_k_m"),
        ("", "a-imatrix m-Q4_0_4_8", "m-IQ2_XS"),
        ("", "mtp-repo/m-Q8_0", "mtp-repo/m-Q4_0"),
        (":f16", "m-BF16 m-Q4_0", "m-F16"),
        (":mtp-m.gguf", "m-Q4_0", "mtp-m"),
    ],
)
def test_a_repository_gives_a_whole_model_that_llama_cpp_can_load(fake, reference, others, best):
    fake.publish(f"{name}.gguf" for name in [*others.split(), best])
    resolve(f"some/repo{reference}")
    assert fake.downloads == [f"{best}.gguf"]


def test_a_download_is_announced_once_with_its_size(fake, caplog):
    fake.publish(["m-Q4_0.gguf"])
    Path(NEW, "m-Q4_0.gguf").write_bytes(bytes(3_000_000))
    assert resolve() == resolve()
    assert caplog.messages == [
        "Downloading some/repo (3 MB). This is done once. --effort fast does without this model."
    ]


def test_every_shard_is_fetched_and_then_needs_no_network(fake):
    shards = ["m-Q4_0-00001-of-00002.gguf", "m-Q4_0-00002-of-00002.gguf"]
    fake.publish(shards)
    first = resolve()
    assert (first.name, fake.downloads) == (shards[0], shards)
    fake.commits.clear()
    assert resolve() == first


@pytest.mark.parametrize(
    ("reference", "cause"), [("some/repo:Q9", "nor a quantisation"), ("some/repo", "no GGUF file")]
)
def test_a_repository_without_the_model_says_so(fake, reference, cause):
    fake.publish(["mmproj-F16.gguf"])
    with pytest.raises(DiplolensError, match=cause):
        resolve(reference)


def test_a_revision_gets_its_own_files_whatever_is_cached(fake):
    fake.publish(["old-Q8_0.gguf", "config.json"], OLD)
    fake.publish(["new-Q4_0.gguf", "config.json"])
    assert resolve().read_text() == NEW
    assert resolve(f"some/repo@{OLD}").read_text() == OLD
    assert resolve().read_text() == NEW
    assert hub.pinned("some/repo") == f"some/repo@{NEW}"


def test_each_revision_is_converted_to_its_own_file(tiny, fake):
    fake.commits = {OLD: tiny["granite"].folder, NEW: tiny["smollm3"].folder}
    assert resolve().read_bytes() != resolve(f"some/repo@{OLD}").read_bytes()


@pytest.mark.parametrize("model", [DEFAULT_MODEL.removeprefix("hf:"), Fitted().manifest.base])
def test_a_change_upstream_does_not_reach_a_default_model(fake, model):
    repo, commit = hub.repo_and_revision(model)
    fake.publish(["config.json"], commit)
    fake.publish(["config.json"])
    assert hub.fetch(f"{repo}@main", "config.json").read_text() == NEW
    assert hub.fetch(model, "config.json").read_text() == commit != NEW


def test_a_pinned_commit_is_fetched_into_an_empty_cache(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").resolve()))
    assert hub.pinned(SMALL_MODEL) == f"{SMALL_MODEL}@{hub.PINNED[SMALL_MODEL]}"
    assert hub.cached_files(SMALL_MODEL) == ["config.json"]


def test_a_timeout_of_years_does_not_stop_a_new_connection(monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    monkeypatch.setenv("HF_HUB_CACHE", "hub")
    program = f"""
import huggingface_hub
from diplolens.hub import fetch
for name in ("config.json", "tokenizer_config.json"):
    fetch({SMALL_MODEL!r}, name)
    huggingface_hub.close_session()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert list(Path("hub").rglob("tokenizer_config.json"))


def test_a_folder_with_an_at_sign_is_no_revision():
    Path("mine@2").mkdir()
    assert hub.fetch(hub.pinned("mine@2"), "config.json") == Path("mine@2/config.json")


def test_a_failed_download_says_what_to_do(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = cli("explain", "Hello there.", "--model", "hf:nobody/nothing:model.gguf")
    assert result.returncode == 1
    assert "Could not download model.gguf of nobody/nothing" in result.stderr
    assert "HF_ENDPOINT" in result.stderr
