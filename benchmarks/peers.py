"""The programs that diplolens is timed against. `speed.py` runs each in its own process."""

import json
import sys
from pathlib import Path


def embed(posts: list[dict], encoder: str) -> None:
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(encoder).encode([post["text"] for post in posts])


def tuned_loop(posts: list[dict], path: str, threads: str, which: str) -> None:
    """One chat turn a question. The instructions and the post stay cached, and nothing is sampled.

    It prints each post's mean log-odds of yes for each label.
    """
    import llama_cpp

    from diplolens import Codebook, Query
    from diplolens.agents.examiner import brief
    from diplolens.posts.text import plain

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
    yes, no = (model.tokenize(word, add_bos=False)[0] for word in (b"Yes", b"No"))

    def ask(post: str, question: str) -> float:
        turns = [system, {"role": "user", "content": f"{post}\n{question}?"}]
        tokens = model.tokenize(template(messages=turns).prompt.encode(), special=True)
        cached = model.input_ids[: model.n_tokens].tolist()
        model.n_tokens = model.longest_token_prefix(cached, tokens[:-1])
        model.eval(tokens[model.n_tokens :])
        logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
        return logits[yes] - logits[no]

    for post in posts:
        actor, scores = codebook.actor_named(post["country"]), {}
        text = Query(codebook.name_of(actor), plain(post["text"]), ()).post
        for label in (*codebook.techniques, *codebook.narratives_of(actor)):
            questions = label.checklist if which == "all" else label.checklist[:1]
            scores[label.id] = sum(ask(text, question) for question in questions) / len(questions)
        print(json.dumps(scores))


if __name__ == "__main__":
    name, source, *rest = sys.argv[1:]
    {"embed": embed, "loop": tuned_loop}[name](
        [*map(json.loads, Path(source).read_bytes().splitlines())], *rest
    )
