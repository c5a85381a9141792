"""The error rate and power of a report's statistics, in simulated sweeps with three seeds.

    python benchmarks/significance.py [--old PATH/TO/0.2.0/src]

Eleven settings are compared with one baseline on 300 sentences. `--old` adds arclab 0.2.0's method,
with Holm's correction over one treebank, and over all the rows of a report on two.
"""

import argparse
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arclab.evaluation import significance
from arclab.evaluation.significance import ALPHA, Errors, Term, error_reductions

SENTENCES, SETTINGS, SEEDS = 300, 12, 3
QUIET = [0.01] * (SETTINGS - 1)
# The deviation between seeds, as a share of the errors: each setting's own, and one that all share.
NOISE = {
    "no lucky seeds": ([0.0] * SETTINGS, 0),
    "baseline 6%, others 1%": ([0.06, *QUIET], 0),
    "baseline 20%, others 1%": ([0.2, *QUIET], 0),
    "one setting 20%, others 1%": ([*QUIET, 0.2], 0),
    "from 1% to 10%": (np.roll(np.geomspace(0.01, 0.1, SETTINGS), 6), 0),
    "all 10%": ([0.1] * SETTINGS, 0),
    "all 2%, and 10% shared": ([0.02] * SETTINGS, 0.1),
    "4 settings, baseline 12%": ([0.12, 0.01, 0.01, 0.01], 0),
}


def simulate(random: np.random.Generator, own: list[float], shared: float, gain: float) -> dict:
    """Each setting's errors by seed. Settings find different sentences hard, and seeds vary."""
    better = np.arange(len(own)) % 2  # every other setting has the gain
    difficulty = random.gamma(2, 1.5, SENTENCES)
    taste = 1 + 0.25 * random.choice([-1, 1], (len(own), 1, SENTENCES))
    rates = difficulty * taste * (1 - gain * better)[:, None, None]
    errors = random.poisson(0.6 * rates) + random.poisson(0.4 * rates.repeat(SEEDS, axis=1))
    luck = random.normal(1, shared, SEEDS) + random.normal(0, own, (SEEDS, len(own))).T
    return {n: dict(enumerate(each)) for n, each in enumerate(errors * luck.clip(0.1)[..., None])}


def new_p_values(errors: dict) -> list[float]:
    table = Errors(errors)
    found = error_reductions([[Term(table, [0], [n])] for n in range(1, len(errors))])
    return [each.p_value for each in found if each]


def old_p_values(old: dict, *treebanks: dict) -> list[float]:
    """Those of the first treebank, corrected for all the rows of the report."""
    sections = [
        [old["error_reduction"](errors[0], errors[n]) for n in range(1, len(errors))]
        for errors in treebanks
    ]
    if len(sections) > 1:
        sections.append(list(map(old["mean_reduction"], zip(*sections, strict=True))))
    return old["holm"]([each.p_value for rows in sections for each in rows])[: len(sections[0])]


def measure(method: Callable, treebanks: int, trials: int, *noise: Any) -> np.ndarray:
    """Which comparisons are significant in each trial."""
    random = np.random.default_rng(4)
    studies = ([simulate(random, *noise) for _ in range(treebanks)] for _ in range(trials))
    return np.array([method(*study) for study in studies]) < ALPHA


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--old", type=Path, help="the src folder of arclab 0.2.0")
    parser.add_argument("--trials", type=int, default=2000, help="a tenth as many measure power")
    args = parser.parse_args()
    significance.DRAWS = 1999
    methods = {"now": (new_p_values, 1)}
    if args.old:
        old = runpy.run_path(str(args.old / "arclab/evaluation/significance.py"))
        old["error_reduction"].__globals__["RESAMPLES"] = 200
        holm = partial(old_p_values, old)
        methods |= {"Holm, one": (holm, 1), "Holm, all": (holm, 2)}
    print(f"{'error rate / power, %':28}gain", *(f"{name:>10}" for name in methods))
    for name, (own, shared) in NOISE.items():
        gain, cells = 0.12 + 1.5 * max(own[0], np.median(own)), []
        for method, treebanks in methods.values():
            power = measure(method, treebanks, args.trials // 10, own, shared, gain)[:, ::2]
            rate = "-"
            if treebanks == 1:
                false_claims = measure(method, 1, args.trials, own, shared, 0)
                rate = f"{100 * false_claims.any(axis=1).mean():.1f}"
            cells.append(f"{rate:>5} / {100 * power.mean():2.0f}")
        print(f"{name:28}{100 * gain:4.0f}", *cells, flush=True)


if __name__ == "__main__":
    main()
