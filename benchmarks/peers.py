"""The programs that diplolens is timed against. `speed.py` runs each in its own process."""

import json
import sys
import time
from pathlib import Path


def embed(posts: list[dict], encoder: str) -> None:
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(encoder).encode([post["text"] for post in posts])


def tuned_loop(posts: list[dict], path: str, threads: str, which: str) -> None:
    """One call a question. The instructions and the post stay cached, and one token is read."""
    import llama_cpp

    from diplolens import Codebook, Query
    from diplolens.agents.examiner import brief
    from diplolens.signals.text import plain

    codebook, count = Codebook.load(), int(threads)
    model = llama_cpp.Llama(
        path,
        n_ctx=1024,
        n_threads=count,
        n_threads_batch=count,
        n_gpu_layers=-1,
        flash_attn=True,
        verbose=False,
    )
    template = llama_cpp.llama_chat_format.Jinja2ChatFormatter(
        model.metadata["tokenizer.chat_template"], "", ""
    )
    system = {"role": "system", "content": f"{brief(codebook).instructions} Answer Yes or No."}

    def ask(post: str, question: str) -> None:
        prompt = template(
            messages=[system, {"role": "user", "content": f"{post}\n{question}?"}]
        ).prompt
        next(model.generate(model.tokenize(prompt.encode(), special=True), temp=0))

    ask("Warm up", "Ready")
    started = time.perf_counter()
    for post in posts:
        actor = codebook.actor_named(post["country"])
        text = Query(codebook.name_of(actor), plain(post["text"]), ()).post
        for label in (*codebook.techniques, *codebook.narratives_of(actor)):
            for question in label.checklist if which == "all" else label.checklist[:1]:
                ask(text, question)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    name, source, *rest = sys.argv[1:]
    {"embed": embed, "loop": tuned_loop}[name](
        [*map(json.loads, Path(source).read_bytes().splitlines())], *rest
    )
