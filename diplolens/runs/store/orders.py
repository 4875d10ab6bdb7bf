"""Random orders of a run's rows, whose starts are its samples.

Each row has a random number for a seed, and rows are sorted by that number over their weight
(sequential Poisson sampling). So a start of any length is a sample with known probabilities.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from diplolens.runs.store.catalogue import Catalogue, Entry, random_number
from diplolens.runs.store.database import digest, scalar, to_json, updating


class Order(NamedTuple):
    seed: int
    weights: dict[int, float]
    """By the rows' positions, in the random order."""


def draw_order(catalogue: Catalogue, seed: int, weight: Callable[[Entry], float]) -> Order:
    rows = catalogue.labelled()
    keys = sorted(rows, key=lambda key: random_number(key[0], key[1], seed) / weight(rows[key]))
    return Order(seed, {rows[key].position: weight(rows[key]) for key in keys})


def store_order(catalogue: Catalogue, order: Order) -> None:
    """Keep it in the run file, as the labels that gave its weights may change."""
    assert catalogue.run.path, "A temporary run takes no samples."
    keys = {entry.position: key for key, entry in catalogue.labelled().items()}
    draws = [(*keys[position], weight) for position, weight in order.weights.items()]
    insert = "INSERT OR IGNORE INTO samples VALUES (NULL, ?, ?, datetime('now')) RETURNING id"
    key = digest(to_json([order.seed, draws]).encode())
    with updating(catalogue.run.path) as database:
        if sample := scalar(database, insert, key, order.seed):
            database.executemany(
                "INSERT INTO draws VALUES (?, ?, ?, ?, ?)",
                ((sample, rank, *draw) for rank, draw in enumerate(draws)),
            )


def stored_orders(catalogue: Catalogue) -> list[Order]:
    """Those that sheets were drawn from, oldest first, without the rows that have since left."""
    database, rows = catalogue.run.database, catalogue.labelled()
    query, orders = "SELECT post, copy, weight FROM draws WHERE sample = ? ORDER BY rank", []
    for sample, seed in database.execute("SELECT id, seed FROM samples ORDER BY id").fetchall():
        draws = database.execute(query, [sample])
        weights = {rows[p, copy].position: w for p, copy, w in draws if (p, copy) in rows}
        orders.append(Order(seed, weights))
    return orders


def latest_order(catalogue: Catalogue) -> list[Entry]:
    """The rows as the latest sheet has them, unless the run has since grown, or else by seed 0."""
    shuffled = catalogue.shuffled()
    whole = [order for order in stored_orders(catalogue) if len(order.weights) == len(shuffled)]
    return [catalogue.entries[at - 1] for at in whole[-1].weights] if whole else shuffled


def inclusion_scale(counts: Mapping[float, int], size: int) -> float:
    """The factor that turns weights into probabilities, capped at 1, which sum to `size`.

    `counts` has the number of rows of each weight.
    """
    rest, scale = sum(weight * count for weight, count in counts.items()), 0.0
    for weight in sorted(counts, reverse=True):
        if (scale := size / rest) * weight <= 1:
            break
        size, rest = size - counts[weight], rest - weight * counts[weight]
    return scale
