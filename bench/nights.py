"""Generates a project without SQL and its nights, to score forecasts on runs that nothing was chosen on."""

import argparse
import itertools
import random
from datetime import timedelta
from pathlib import Path

import histories
from histories import FIRST_NIGHT, NIGHTS, Attempt

FEEDS, LAYERS, WIDTH = 28, 7, 40


def write(folder: Path, seed: int) -> None:
    """Feeds are now and then hours late, some nights are slow, some jobs are heavy on Mondays, and a few are retried.

    With every third seed, each feed has a length of delay of its own, so that pooling them cannot simply win.
    """
    chance = random.Random(seed)
    feeds = [f"feed.t{number}" for number in range(FEEDS)]
    layers = [feeds, *([f"l{layer}.t{number}" for number in range(WIDTH)] for layer in range(LAYERS))]
    inputs: dict[str, list[str]] = {name: [] for name in feeds}
    for above, layer in itertools.pairwise(layers):
        inputs |= {name: chance.sample(above, chance.randint(1, 4)) for name in layer}
    usual = {name: chance.uniform(20, 80) if name in feeds else chance.lognormvariate(2.5, 0.6) for name in inputs}
    spread = {name: 0.08 if name in feeds else chance.uniform(0.1, 0.25) for name in inputs}
    is_heavy_on_mondays = {name: chance.random() < 0.3 for name in inputs}
    late_chance = {name: chance.uniform(0.06, 0.16) if number < 3 else 0.005 for number, name in enumerate(feeds)}
    delay = {name: 100 * (chance.lognormvariate(0, 0.7) if seed % 3 == 0 else 1) for name in feeds}
    nights = []
    for number in range(NIGHTS):
        is_monday = (FIRST_NIGHT + timedelta(days=number)).weekday() == 0
        load = chance.lognormvariate(0, 0.1) * (chance.uniform(1.3, 1.9) if chance.random() < 0.06 else 1)
        night, finishes = list[Attempt](), dict[str, float]()
        for name, others in inputs.items():
            start = max((finishes[other] + chance.expovariate(1) for other in others), default=0)
            length = usual[name] * chance.lognormvariate(0, spread[name])
            if others:
                length *= load * (1.4 if is_heavy_on_mondays[name] and is_monday else 1)
            elif chance.random() < late_chance[name]:
                length += min(chance.gammavariate(1.5, delay[name] / 1.5), 900)
            if others and chance.random() < 0.006:
                night.append(Attempt(name, start, start + length * chance.random(), "failed"))
                start = night[-1].end + 5
            night.append(Attempt(name, start, start + length))
            finishes[name] = start + length
        nights.append(night)
    histories.write(folder, "Generated.", inputs, nights, [*layers[-2], *layers[-1]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    write(**vars(parser.parse_args()))
