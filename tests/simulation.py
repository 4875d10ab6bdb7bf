"""How often the report's own intervals cover a share that is known, in seeded worlds."""

import shutil
from pathlib import Path
from typing import NamedTuple

import diplolens.report

_STATISTICS = Path(diplolens.report.__file__).with_name("assets") / "statistics.js"
_TRIALS = """({ accounts, posts, reviewed, share, recall, false_alarms, trials }) => {
  let state = 1;
  const random = () => {
    state = (state + 0x9e3779b9) | 0;
    let t = Math.imul(state ^ state >>> 16, 0x21f0aaad);
    t = Math.imul(t ^ t >>> 15, 0x735a2d97);
    return ((t ^ t >>> 15) >>> 0) / 2 ** 32;
  };
  const sets = [new Set(), new Set(["x"])], covered = { "corrected": 0, "as labelled": 0 };
  for (let trial = 0; trial < trials; trial++) {
    const cells = [];
    for (let account = 0; account < accounts; account++) {
      // Accounts differ in size, in their true share, and in how well the model reads them.
      const size = Math.ceil(-Math.log(1 - random()) * posts / accounts);
      const own = 2 * share * random(), ease = 0.8 + 0.4 * random(), counts = Array(8).fill(0);
      for (let n = 0; n < size; n++) {
        const truth = random() < own, said = random() < ease * (truth ? recall : false_alarms);
        const sampled = random() < reviewed / posts;
        counts[4 * sampled + 2 * (sampled ? truth : said) + said]++;
      }
      counts.forEach((count, kind) => count && cells.push({
        count, account, sampled: kind >> 2, final: sets[kind >> 1 & 1], model: sets[kind & 1],
      }));
    }
    for (const name in covered) {
      const { low, high } = estimate(cells, "x", { correct: name === "corrected" });
      covered[name] += (low <= share && share <= high) / trials;
    }
  }
  return covered;
}"""


class World(NamedTuple):
    accounts: int
    posts: int
    reviewed: int
    share: float
    recall: float
    false_alarms: float


WORLDS = [
    World(60, 5000, 200, 0.25, 0.7, 0.2),
    World(200, 5000, 300, 0.05, 0.6, 0.06),
    World(25, 3000, 100, 0.4, 0.6, 0.05),
    World(100, 2000, 50, 0.15, 0.8, 0.12),
    World(300, 20000, 1000, 0.2, 0.75, 0.03),
    World(10, 2000, 200, 0.3, 0.8, 0.15),
]


def chromium(playwright):
    found = shutil.which("chromium") or shutil.which("google-chrome")
    assert found, "Chromium is not on the path."
    return playwright.chromium.launch(executable_path=found)


def coverage(browser, world, trials):
    page = browser.new_page()
    page.add_script_tag(path=_STATISTICS)
    return page.evaluate(_TRIALS, {**world._asdict(), "trials": trials})
