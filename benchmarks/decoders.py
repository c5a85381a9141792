"""Microseconds per sentence for the decoders alone, on one core. Linux only.

    python benchmarks/decoders.py [--trained MODEL_DIR FILE.conllu] [--growth]

SuPar, SynJax and ufal.chu_liu_edmonds are timed too, where they are installed.
"""

# ruff: noqa: E402
import argparse
import os
import timeit
from functools import partial
from importlib.util import find_spec

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # before any library counts the cores

import jax
import numpy as np

import arclab
from arclab import decoders
from arclab._support.loops import one_kernel
from arclab.data import read
from arclab.data.batches import Corpus
from arclab.decoders import Cky, Cube, Eisner1, Eisner2, Eisner3, Mst, Scores

WORDS = (16, 32, 64, 128)
random = np.random.default_rng(0)


def seconds(call) -> float:
    """The best of a few calls, after one that may compile."""
    timer = timeit.Timer(lambda: jax.block_until_ready(call()))
    timer.timeit(1)
    first = timer.timeit(1)
    return min([first, *timer.repeat(min(20, int(0.5 / first)), 1)])


def ours(arc, sibling, lengths) -> dict:
    arc, sibling = jax.device_put((arc, sibling))
    return {
        "eisner1": partial(decoders.eisner1, arc, lengths),
        "eisner2": partial(decoders.eisner2, arc, sibling, lengths),
        "marginals": partial(decoders.marginals, Eisner1(), arc, lengths),
        "mst": partial(decoders.mst, arc, lengths),
    }


def supar(arc, sibling, lengths) -> dict:
    import torch
    from supar.structs import Dependency2oCRF, DependencyCRF

    torch.set_num_threads(1)
    arc, sibling = (torch.tensor(scores, requires_grad=True) for scores in (arc, sibling))
    lengths = torch.tensor(lengths).long()
    return {
        "eisner1": lambda: DependencyCRF(arc, lengths).argmax,
        "eisner2": lambda: Dependency2oCRF((arc, sibling), lengths).argmax,
        "marginals": lambda: DependencyCRF(arc, lengths).marginals,
    }


def synjax(arc, sibling, lengths) -> dict:
    # Its type checks, and one call of a private function, fail on current JAX.
    jax.core.is_constant_dim = lambda dimension: isinstance(dimension, int)
    import jaxtyping

    jaxtyping.config.update("jaxtyping_disable", True)
    from synjax import SpanningTreeCRF

    trees = partial(SpanningTreeCRF, directed=True, projective=True, single_root_edge=True)
    return {
        "eisner1": partial(jax.jit(lambda arc: trees(arc).argmax()), arc),
        "marginals": partial(jax.jit(lambda arc: trees(arc).marginals()), arc),
    }


def ufal(arc, sibling, lengths) -> dict:
    from ufal.chu_liu_edmonds import chu_liu_edmonds

    matrices = [
        np.array(a[: n + 1, : n + 1].T, float, order="C") for a, n in zip(arc, lengths, strict=True)
    ]
    return {"mst": lambda: [chu_liu_edmonds(matrix) for matrix in matrices] and None}


def random_scores() -> None:
    systems = {"arclab": ours} | {
        f.__name__: f for f in (supar, synjax, ufal) if find_spec(f.__name__)
    }
    print(f"{'words':20}" + "".join(f"{words:>10}" for words in WORDS))
    for system, calls in systems.items():
        rows = {}
        for words in WORDS:
            batch, size = min(64, 2048 // words), words + 1
            arc, sibling = (
                random.standard_normal((batch, *[size] * k), np.float32) for k in (2, 3)
            )
            for task, call in calls(arc, sibling, np.full(batch, words, np.int32)).items():
                rows.setdefault(task, []).append(1e6 * seconds(call) / batch)
        for task, row in rows.items():
            print(f"{task:10}{system:10}" + "".join(f"{time:10,.0f}" for time in row), flush=True)


def trained_scores(model: str, path: str) -> None:
    """`mst` on the arc scores of a first-order model, in batches of 64 sentences by length."""
    trained = arclab.load(model).parser
    stage, sentences = trained.stage, sorted(read(path), key=len)
    arcs = jax.jit(
        lambda w, batch: batch.map(partial(one_kernel(lambda *a: stage.scores(*a).arc), w))
    )
    batches = []
    for batch, _ in Corpus.of(sentences, stage.features.attributes).batches():
        lengths = batch.examples.length[: batch.used]
        size = lengths.max() + 1
        scores = np.asarray(arcs(trained.weights, batch))[: batch.used, :size, :size]
        batches.append((np.nan_to_num(scores, neginf=-1e9), np.zeros(0), lengths))
    for system in [ours, ufal] if find_spec("ufal") else [ours]:
        time = sum(seconds(system(*batch)["mst"]) for batch in batches) / len(sentences)
        print(f"mst on trained scores, {system.__name__}: {1e6 * time:.1f}")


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
    options.add_argument("--trained", nargs=2, metavar=("MODEL_DIR", "FILE"))
    options.add_argument("--growth", action="store_true")
    args = options.parse_args()
    if args.trained:
        trained_scores(*args.trained)
    elif args.growth:
        growth()
    else:
        random_scores()
