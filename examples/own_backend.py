"""Plugging in your own model from Python.

    python examples/own_backend.py MODEL.gguf

This backend asks one question a call through llama-cpp-python's chat interface, and takes the
model's word for it. The built-in backend is quicker and reads probabilities: this one is here to
show the interface.

A LangChain chat model needs no class at all: `Settings(model=ChatOpenAI(...))`.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from llama_cpp import Llama, LlamaGrammar

import diplolens
from diplolens import Backend, Brief, Query, Reply, Settings


class OneWord(Backend):
    def __init__(self, path: Path) -> None:
        # Answers and the calibration are stored under this name, so it must tell models apart.
        self.name = f"one word from {path.name}"
        self._model = Llama(str(path), n_ctx=1024, verbose=False)
        self._grammar = LlamaGrammar.from_string('root ::= "Yes" | "No"', verbose=False)

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        return [
            Reply(log_odds=tuple(self._mark(query.post, line) for line in query.questions))
            for query in queries
        ]

    def _mark(self, post: str, line: str) -> float:
        prompt = f"{post}\nIs this true of the post? {line}."
        reply = self._model.create_chat_completion(
            [{"role": "user", "content": prompt}],
            grammar=self._grammar,
            max_tokens=1,
            temperature=0,
        )
        return 4.0 if reply["choices"][0]["message"]["content"].startswith("Y") else -4.0


if __name__ == "__main__":
    invented_post = "Their endless lies about our country will not go unanswered."
    settings = Settings(model=OneWord(Path(sys.argv[1])))
    result = diplolens.explain(invented_post, actor="Russia", settings=settings).result
    print(f"The probability of propaganda is {result['probabilities']['propaganda']:.2f}.")
