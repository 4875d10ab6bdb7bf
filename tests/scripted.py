"""Scripted models, which answer from a table of posts whose labels are known."""

import hashlib
import threading

from diplolens import Backend, Codebook, Reply
from diplolens.backends.base import escape_control_tokens
from diplolens.posts.text import plain

CODEBOOK = Codebook.load()


class Oracle:
    """Says yes to a label's questions exactly when the post has the label. Knows the probes."""

    def __init__(self, labels=None, codebook=CODEBOOK):
        known = {probe.text: probe.labels for probe in codebook.probes} | (labels or {})
        self.labels = {escape_control_tokens(plain(text)): set(own) for text, own in known.items()}
        self.codebook = codebook

    def __call__(self, text, question):
        own = self.labels.get(escape_control_tokens(text), set())
        if question.startswith("Propaganda, that is"):
            return any(technique.id in own for technique in self.codebook.techniques)
        return any(
            question in label.checklist or question.startswith(f"{label.name}. ")
            for label in self.codebook.labels
            if label.id in own
        )


def coin(text, question):
    return hashlib.sha256(f"{text}{question}".encode()).digest()[0] < 128


class Scripted(Backend):
    def __init__(self, judge=None, name="scripted", fail=lambda query: None, concurrency=1):
        self.judge, self.name, self.fail = judge or Oracle(), name, fail
        self.concurrency = concurrency
        self.queries = []
        self._lock = threading.Lock()

    def ask(self, brief, queries):
        with self._lock:
            self.queries += queries
        return [
            Reply(error=error)
            if (error := self.fail(query))
            else Reply(tuple(6.0 if self.judge(query.text, q) else -6.0 for q in query.questions))
            for query in queries
        ]

    def texts(self):
        """The posts that it was asked about, the probes aside."""
        probes = {plain(probe.text) for probe in CODEBOOK.probes}
        return [query.text for query in self.queries if query.text not in probes]
