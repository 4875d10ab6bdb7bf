"""A verdict in words. Every statement is read off the trace, so none can be made up."""

from diplolens.agents.screener import EMBEDDING, ENCODER, FITTED, NGRAMS, TAUGHT
from diplolens.calibration.weights import RULING
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.runs.store.run import Trace
from diplolens.screener.fitted import SECOND
from diplolens.signals.trace import Signal

_SOURCES = {
    ENCODER: "the encoder",
    SECOND: "the second encoder",
    NGRAMS: "the wording",
    EMBEDDING: "its likeness to the description",
    TAUGHT: "the LLM's answers about similar posts",
    FITTED: "what `fit` learned",
    RULING: "the LLM's ruling",
}
_NAMED = 2
_FAINTEST = 0.05
_NEAR_MISS = 0.15


def in_words(trace: Trace, codebook: Codebook) -> list[str]:
    result = trace.result
    if result["status"] != "ok":
        return [f"There is no verdict: {result['error']}."]
    chances, names = result["probabilities"], {x.id: x.name for x in codebook.labels}
    quotes = {evidence["label"]: evidence["quote"] for evidence in result["evidence"]}
    lines = [f"The actor is {trace.step('actor').note}."] if result["actor"] else []
    for label, chance in chances.items():
        decision = trace.decision(label)
        if label == PROPAGANDA:
            opening = f"The post is {'' if decision == 'yes' else 'not '}propaganda"
        elif decision != "no":
            opening = f"It {'has' if decision == 'yes' else 'only leans towards'} “{names[label]}”"
        elif chance >= _NEAR_MISS:
            opening = f"It falls short of “{names[label]}”"
        else:
            continue
        signals = sorted(trace.signals(label), key=lambda signal: -abs(signal.weight))
        sentences = [f"{opening}, at a probability of {chance:.0%}."]
        for side, sign in (("For", 1), ("Against", -1)):
            if own := [_named(s) for s in signals if sign * s.weight >= _FAINTEST][:_NAMED]:
                sentences.append(f"{side}: {' and '.join(own)}.")
        if label in quotes:
            sentences.append(f"It rests on “{' '.join(quotes[label].split())}”")
        lines.append(" ".join(sentences))
    asked = result["asked"]
    return [*lines, f"Questions put to the LLM: {asked}." if asked else "The LLM was not asked."]


def _named(signal: Signal) -> str:
    source = _SOURCES.get(signal.source, f"the answer to “{signal.source}”")
    return f"{source} ({signal.weight:+.1f})"
