#!/usr/bin/env python3
"""The loss of an interpolated Kneser-Ney n-gram model, in nats an event: a baseline for `bars`.

It reads what `neuma features bars FOLDER -o FILE.npy` writes, and scores the events that `neuma eval`
does: all but each passage's first. Each order has three discounts, as in Chen and Goodman, "An
Empirical Study of Smoothing Techniques for Language Modeling". Needs NumPy.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

EVENTS = 320  # The number that stands before each passage.
BASE = EVENTS + 1
Codes = NDArray[np.int64]


def grams(path: str, order: int) -> Codes:
    """Each scored event after those before it, as the digits of one number."""
    events = np.load(path).ravel().astype(np.int64)
    places = np.arange(len(events))
    starts = np.maximum.accumulate(np.where(events == EVENTS, places, 0))
    scored = places - starts > 1
    codes = np.zeros(scored.sum(), np.int64)
    for back in range(order):
        codes += events[np.maximum(places - back, starts)[scored]] * BASE**back
    return codes


def look_up(keys: Codes, values: NDArray[np.float64], wanted: Codes) -> NDArray[np.float64]:
    """Zero for what is not among the rising keys."""
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0)


def chances(training: Codes, test: Codes, order: int) -> NDArray[np.float64]:
    if order == 0:
        return np.full(len(test), 1 / EVENTS)
    keys, counts = np.unique(training, return_counts=True)
    # A shorter gram counts once for each event that it has followed.
    shorter = chances(keys % BASE ** (order - 1), test % BASE ** (order - 1), order - 1)
    seen = np.maximum(np.bincount(counts, minlength=5)[1:5], 1)
    ranks = np.arange(1, 4)
    discounts = ranks - (ranks + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
    taken = np.clip(discounts, 0.1, ranks)[np.minimum(counts, 3) - 1]
    contexts, firsts = np.unique(keys // BASE, return_index=True)
    total = look_up(contexts, np.add.reduceat(counts.astype(float), firsts), test // BASE)
    spare = look_up(contexts, np.add.reduceat(taken, firsts), test // BASE)
    mixed = (look_up(keys, counts - taken, test) + spare * shorter) / np.maximum(total, 1)
    return np.where(total > 0, mixed, shorter)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training")
    parser.add_argument("test")
    parser.add_argument("--order", type=int, default=5, choices=range(1, 8))
    options = parser.parse_args()
    training, test = (grams(path, options.order) for path in (options.training, options.test))
    loss = -np.log(chances(training, test, options.order)).mean()
    print(f"nll {loss:.4f} nats, the mean over {len(test)} events")


if __name__ == "__main__":
    main()
