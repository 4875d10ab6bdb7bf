"""The quick `fit`: a head for each new label, and corrections to the shipped ones."""

import logging
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from diplolens.codebook.schema import Codebook
from diplolens.screener.embedding import BASE
from diplolens.screener.fitted import AUTHORS, HELD_OUT, Fitted, Manifest
from diplolens.screener.heads import Heads
from diplolens.screener.training.attributing import with_known_authors
from diplolens.screener.training.coded_posts import CodedPost
from diplolens.screener.training.examples import warn_of_unplaced
from diplolens.screener.training.head_inputs import HeadInputs
from diplolens.settings import Settings
from diplolens.storage.hashing import content_hash

_log = logging.getLogger(__name__)
LARGE = 5000
"""Coded posts from which full training is worth a try."""


class QuickFit:
    def __init__(
        self, posts: Sequence[CodedPost], codebook: Codebook, base: Fitted, settings: Settings
    ) -> None:
        self._posts, self._codebook, self._base, self._settings = posts, codebook, base, settings
        warn_of_unplaced([post.example for post in posts if not post.verdicts], codebook)
        if sum(bool(post.codes) for post in posts) >= LARGE:
            _log.info("With this many posts, `fit --full` may do better, in an hour or so.")

    @cached_property
    def hash(self) -> str:
        posts = [
            (e.post.text, e.post.account, e.post.kind, e.actor, p.codes, p.verdicts, p.by_llm)
            for p in self._posts
            for e in [p.example]
        ]
        definitions = self._codebook.definition_hashes
        return content_hash("quick fit", self._base.digest, definitions, posts)[:16]

    def write(self, work: Path) -> Manifest:
        """Copy the base's weights, so that no later release changes the folder's labels."""
        from diplolens.screener.training.authors import fit_authors
        from diplolens.screener.training.head_fitting import fit_heads

        found = fit_heads(HeadInputs(self._posts, self._codebook, self._base, self._settings))
        heads = {label: head for label, (head, _) in found.items() if head}
        scores = {label: score for label, (_, score) in found.items() if score.posts}
        if not heads:
            _log.warning(
                "Nothing was learned that helps on held-out posts, so the folder changes no label. "
                "Code more posts. In a run, only reviews teach the built-in labels."
            )
        ignored = shutil.ignore_patterns(AUTHORS, HELD_OUT)
        shutil.copytree(
            self._base.folder,
            work,
            ignore=ignored,
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        authors = with_known_authors(post.example.post for post in self._posts)
        fit_authors(authors, self._codebook, seed=0, may_replace=False).save(work / AUTHORS)
        manifest = self._base.manifest
        return manifest.model_copy(
            update={
                "recipe": self.hash,
                "heads": Heads(embedder=BASE, labels=heads, scores=scores),
                "recall": {x: share for x, share in manifest.recall.items() if x not in heads},
            }
        )
