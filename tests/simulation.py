"""How often the report's own intervals cover a truth that is known, in seeded worlds."""

import shutil
from typing import NamedTuple

import numpy as np
import orjson
from py_mini_racer import MiniRacer

from diplolens.report.engine import script

# A post is one number: its account, then five bits. Posts that are alike share one row.
_INTERVALS = """(json, chances, weights, compared, options) => {
  const sets = [new Set(), new Set(["x"])], known = [];
  const byLabel = chances.map(chance => new Map([["x", chance]]));
  const rowOf = code => known[code] ??= {
    account: code >> 5, weight: weights[code >> 4 & 1], second: code >> 3 & 1,
    model: sets[code & 1], final: sets[code >> (code >> 2 & 1) & 1],
    coded: code & 4 ? { yes: sets[code >> 1 & 1], chances: byLabel[code & 1] } : null,
  };
  return JSON.parse(json).map(codes => {
    const rows = codes.map(rowOf), side = second => rows.filter(row => row.second === second);
    const found = compared
      ? difference(side(1), side(0), "x", options) : estimate(rows, "x", options);
    return [found.low, found.high];
  });
}"""


class World(NamedTuple):
    """Accounts differ in size, in their true share, and in how well the model reads them."""

    accounts: int
    posts: int
    share: float
    coded: int = 0
    """With none, the model is right."""
    recall: float = 0.7
    false_alarms: float = 0.1
    oversampling: float = 1
    """How much likelier a post with the model's label is to be coded."""
    compare: str = ""
    """For two groups of accounts, "accounts". For every account before and after, "dates"."""
    difference: float = 0
    weighted: bool = False
    """A tenth of the posts then count twenty times."""
    population: bool = False
    """The same accounts in every trial, with the same shares."""


SHARES = [
    World(10, 2000, 0.3, 200, 0.8, 0.15),
    World(25, 3000, 0.4, 100, 0.6, 0.05),
    World(60, 3000, 0.25, 200, 0.7, 0.2),
    World(100, 2000, 0.15, 50, 0.8, 0.12),
    World(200, 3000, 0.05, 300, 0.6, 0.06),
    World(60, 3000, 0.1, 200, 0.6, 0.03, oversampling=4),
    World(100, 3000, 0.04, 300, 0.5, 0.02, oversampling=8),
    World(200, 3000, 0.02, 300, 0.6, 0.01, oversampling=20),
]
DIFFERENCES = [
    World(60, 2000, 0.2, compare="accounts", difference=0.1),
    World(20, 2000, 0.2, compare="accounts"),
    World(100, 2000, 0.03, compare="accounts", difference=0.02),
    World(40, 2000, 0.2, compare="dates", difference=0.05),
    World(12, 2000, 0.2, compare="dates"),
    World(60, 2000, 0.2, compare="accounts", difference=0.1, weighted=True),
    World(8, 2000, 0.2, compare="accounts", difference=0.1, population=True),
    World(60, 3000, 0.2, 300, compare="accounts", difference=0.1),
    World(60, 3000, 0.2, 300, compare="dates", difference=0.1),
    World(100, 3000, 0.08, 400, 0.6, 0.03, 5, compare="accounts", difference=0.04),
]


def chromium(playwright):
    found = shutil.which("chromium") or shutil.which("google-chrome")
    assert found, "Chromium is not on the path."
    return playwright.chromium.launch(executable_path=found)


def _draw(world, trials):
    """Each trial's posts as numbers, the two chances of being coded, and the truth."""
    rng, shape = np.random.default_rng(0), (trials, world.posts)
    accounts = (1 if world.population else trials, world.accounts)
    sizes = np.broadcast_to(rng.exponential(size=accounts), (trials, world.accounts))
    counts = rng.multinomial(world.posts, sizes / sizes.sum(1, keepdims=True))
    account = np.repeat(np.tile(np.arange(world.accounts), trials), counts.ravel()).reshape(shape)
    level, change, ease = (np.take_along_axis(rng.random(accounts), account, 1) for _ in range(3))
    second = {"accounts": account % 2, "dates": rng.integers(2, size=shape)}.get(world.compare, 0)
    chance = 2 * world.share * level + second * 2 * world.difference * change
    truth = rng.random(shape) < chance
    found = (0.8 + 0.4 * ease) * np.where(truth, world.recall, world.false_alarms)
    said = rng.random(shape) < found if world.coded else truth
    odds = np.array([1, world.oversampling])
    chances = np.minimum(1, odds * world.coded / world.posts / odds[said.astype(int)].mean())
    coded, heavy = rng.random(shape) < chances[said.astype(int)], rng.random(shape) < 0.1
    codes = 32 * account + 16 * heavy + 8 * second + 4 * coded + 2 * truth + said
    target = world.difference if world.compare else world.share
    if world.population:
        target = chance[second == 1].mean() - chance[second == 0].mean()
    return codes, chances.tolist(), target


def coverage(world, trials, **options):
    """The share of the trials whose interval holds the truth."""
    codes, chances, target = _draw(world, trials)
    arguments = chances, [1, 20 if world.weighted else 1], bool(world.compare)
    options = {"clustered": not world.population} | options
    with MiniRacer() as engine:
        engine.eval(script("statistics"))
        posts = orjson.dumps(codes, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        low, high = np.array(engine.call(f"({_INTERVALS})", posts, *arguments, options)).T
    return float(np.mean((low <= target) & (target <= high)))
