"""Add an agent of your own, a keyword list, to the graph: python examples/own_agent.py"""

import diplolens
from diplolens import Agent, Finding, Settings, Signal

KEYWORDS = {"name_calling": ["puppet", "lackey"], "doubt": ["so-called", "supposedly"]}
POST = "An invented post: the so-called inquiry was supposedly fair, and it lied to everyone."


class Keywords(Agent):
    name = "keywords"
    identity = str(KEYWORDS)  # A run is labelled again when this changes.

    def read(self, case, answers):
        """Each keyword adds 1.5 to its label's log-odds, which makes the odds 4.5 times as high."""
        text = case.post.text.lower()
        return Finding(
            Signal(label, source=word, log_odds=1.5, weight=1.5)
            for label, words in KEYWORDS.items()
            for word in words
            if word in text
        )


for agents in ([], [Keywords()]):
    settings = Settings(effort="fast", agents=agents)
    result = diplolens.explain(POST, actor="Russia", settings=settings).result
    print(f"With {len(agents)} agents of our own, doubt: {result['probabilities']['doubt']:.2f}")
