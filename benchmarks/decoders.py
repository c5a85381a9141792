"""CPU microseconds per sentence for the decoders alone, on one core. Linux only.

    python benchmarks/decoders.py [--trees ...] [--tasks ...] [--words ...] [--peers ...] [--growth]

SuPar, SynJax and ufal.chu_liu_edmonds are timed too, where they are installed.
"""

# ruff: noqa: E402
import argparse
import os
import time
import timeit
from functools import partial
from importlib.util import find_spec

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # before any library counts the cores

import jax
import numpy as np

from arclab import decoders
from arclab._support.loops import one_kernel
from arclab.decoders import Cky, Cube, Eisner1, Eisner2, Eisner3, Mst, Scores
from arclab.decoders.parts import PARTS

FAMILIES = {"eisner": Eisner1(), "siblings": Eisner2(), "spanning": Mst()}
TASKS = ["best", "gradient", "entropy", "sample"]  # "gradient" is log Z with its gradient
random = np.random.default_rng(0)


def seconds(call) -> float:
    """The least CPU time of a few calls, after one that may compile."""
    timer = timeit.Timer(lambda: jax.block_until_ready(call()), timer=time.process_time)
    timer.timeit(1)
    first = timer.timeit(1)
    return min([first, *timer.repeat(min(20, int(0.2 / first)), 1)])


def arclab(family, tables, lengths) -> dict:
    def trees(tables):
        return decoders.distribution(FAMILIES[family], lengths=lengths, **tables)

    tasks = {
        "best": lambda tables: trees(tables).best(),
        "gradient": jax.value_and_grad(lambda tables: trees(tables).log_partition().sum()),
        "entropy": lambda tables: trees(tables).entropy(),
        "sample": lambda tables: trees(tables).sample(jax.random.key(0), 1),
    }
    return {name: partial(jax.jit(task), jax.device_put(tables)) for name, task in tasks.items()}


def supar(family, tables, lengths) -> dict:
    import torch
    from supar.structs import Dependency2oCRF, DependencyCRF, MatrixTree
    from supar.structs.semiring import SampledSemiring

    torch.set_num_threads(1)
    scores = [torch.tensor(table, requires_grad=True) for table in tables.values()]
    kind = {"eisner": DependencyCRF, "siblings": Dependency2oCRF, "spanning": MatrixTree}[family]
    trees = partial(kind, scores if scores[1:] else scores[0], torch.tensor(lengths).long())

    def sample():  # what its own method does, which fails on a pair of tables
        crf = trees()
        return crf.backward(crf.forward(SampledSemiring).sum())

    return {
        "best": lambda: trees().argmax,
        "gradient": lambda: torch.autograd.grad(trees().log_partition.sum(), scores),
        "entropy": lambda: trees().entropy,
    } | ({} if family == "spanning" else {"sample": sample})


def synjax(family, tables, lengths) -> dict:
    if family == "siblings":
        return {}
    # Its type checks, and one call of a private function, fail on current JAX.
    jax.core.is_constant_dim = lambda dimension: isinstance(dimension, int)
    import jaxtyping

    jaxtyping.config.update("jaxtyping_disable", True)
    from synjax import SpanningTreeCRF

    options = {"directed": True, "single_root_edge": True, "projective": family == "eisner"}
    trees = partial(SpanningTreeCRF, lengths=lengths + 1, **options)
    tasks = {
        "best": lambda arc: trees(arc).argmax(),
        "gradient": jax.value_and_grad(lambda arc: trees(arc).log_partition().sum()),
        "entropy": lambda arc: trees(arc).entropy(),
        "sample": lambda arc: trees(arc).sample(jax.random.key(0)),
    }
    arc = jax.device_put(tables["arc"])
    return {name: partial(jax.jit(task), arc) for name, task in tasks.items()}


def ufal(family, tables, lengths) -> dict:
    from ufal.chu_liu_edmonds import chu_liu_edmonds

    pairs = zip(tables["arc"], lengths, strict=True)
    matrices = [np.array(arc[: n + 1, : n + 1].T, float, order="C") for arc, n in pairs]
    search = {"best": lambda: [chu_liu_edmonds(matrix) for matrix in matrices] and None}
    return search if family == "spanning" else {}


def random_scores(families, tasks, sizes, peers) -> None:
    """One root, scores from a standard normal, and every sentence at full length."""
    systems = [arclab, *(f for f in (supar, synjax, ufal) if f.__name__ in peers)]
    print(f"{'words':30}" + "".join(f"{words:>10}" for words in sizes))
    for family in families:
        rows = {}
        for words in sizes:
            batch = min(64, 2048 // words) if family == "spanning" else min(64, 1024 // words)
            kinds = [kind for kind in FAMILIES[family].parts if kind != "stop"]
            shapes = {kind: (batch, *PARTS[kind].shape(words + 1)) for kind in kinds}
            tables = {kind: random.standard_normal(s, np.float32) for kind, s in shapes.items()}
            for system in systems:
                for task, call in system(family, tables, np.full(batch, words, np.int32)).items():
                    if task in tasks:
                        row = rows.setdefault((tasks.index(task), system.__name__), [])
                        row.append(1e6 * seconds(call) / batch)
        for (task, system), row in sorted(rows.items()):
            times = "".join(f"{time:10,.{int(time < 100)}f}" for time in row)
            print(f"{family:10}{tasks[task]:10}{system:10}{times}", flush=True)


def growth() -> None:
    """The exponent of the cost, from doubling the length. Higher-order parts score 0."""
    cases = [
        (Mst(), "best", 256, None),
        (Mst(), "marginals", 128, None),
        (Eisner1(), "best", 100, None),
        (Eisner1(), "marginals", 100, None),
        (Eisner2(), "best", 100, None),
        (Eisner3(), "best", 50, None),
        (Eisner3(), "best", 100, 10),
        (Cube(), "best", 100, None),
        (Cky(), "best", 25, None),
    ]
    for decoder, method, words, kept in cases:
        times = []
        for size in (words + 1, 2 * words + 1):
            arc = random.standard_normal((size, size), np.float32)
            if kept:
                arc[0, 1] = arc[range(size - 1), range(1, size)] = 9  # so that a tree is left
                arc[arc < np.sort(arc, axis=0)[-kept]] = -np.inf
            run = getattr(decoder, method)
            run = jax.jit(one_kernel(lambda n, arc, run=run, k=kept: run(Scores(n, arc, {}, k))))
            times.append(seconds(partial(run, size - 1, arc)))
        name = f"{decoder.name} {method}" + (f", {kept} heads" if kept else "")
        print(f"{name:26} n^{np.log2(times[1] / times[0]):.1f} from {words} to {2 * words} words")


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    installed = [peer for peer in ("supar", "synjax", "ufal") if find_spec(peer)]
    options.add_argument("--trees", nargs="+", default=list(FAMILIES), choices=FAMILIES)
    options.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    options.add_argument("--words", nargs="+", default=[16, 32, 64, 128], type=int)
    options.add_argument("--peers", nargs="*", default=installed, choices=installed)
    options.add_argument("--growth", action="store_true")
    args = options.parse_args()
    if args.growth:
        growth()
    else:
        random_scores(args.trees, args.tasks, args.words, args.peers)
