"""Time `arclab compare` over a large sweep of simulated runs on a real dev set.

    python benchmarks/report.py UD_French-Sequoia/fr_sequoia-ud-dev.conllu

The runs are written to a temporary SQLite store. Only the report is timed, as a whole process.
"""

import argparse
import contextlib
import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from mlflow.entities import Metric, Param

from arclab.data import Sentence, read, write
from arclab.evaluation import score
from arclab.tracking import client

SEEDS = 4
EPOCHS = 10
CONSTANT_PARAMS = {f"scorer.option{number}": "1" for number in range(40)}


def with_errors(gold: list[Sentence], rate: float, random: np.random.Generator) -> list[Sentence]:
    """Attach a share of the words to their grandparents, which leaves a tree."""
    trees = []
    for sentence in gold:
        heads = sentence.heads
        moved = random.random(len(heads)) < rate
        new = [
            heads[head - 1] or head if move and head else head
            for head, move in zip(heads, moved, strict=True)
        ]
        trees.append(sentence.with_tree(new, sentence.labels))
    return trees


def log_sweep(dev: Path, runs: int) -> None:
    """Record a sweep in the form that real ones have, staging files in the current folder."""
    store, random, gold = client(), np.random.default_rng(0), list(read(dev))
    experiment = store.create_experiment("benchmark")
    parent = store.create_run(experiment, tags={"arclab.kind": "sweep"}).info.run_id
    write(gold, "staged/gold/dev.conllu.gz")
    for job in range(runs):
        setting, seed = divmod(job, SEEDS)
        predicted = with_errors(gold, 0.2 / (1 + setting / 100), random)
        write(predicted, "staged/dev.conllu")
        params = {"setting": str(setting), "seed": str(seed)}
        tags = {
            "mlflow.parentRunId": parent,
            "arclab.kind": "run",
            "arclab.job": str(job),
            "arclab.overrides": json.dumps([f"{key}={value}" for key, value in params.items()]),
        } | dict.fromkeys(["arclab.treebank", "arclab.train_hash", "arclab.dev_hash"], dev.stem)
        scores = score(gold, predicted)
        finals = {f"dev_{name}": value for name, value in scores._asdict().items()}
        finals |= {"train_seconds": 10 + setting, "parse_words_per_second": 1e6 / (10 + setting)}
        metrics = [Metric(key, value, 0, 0) for key, value in finals.items()]
        for key, epoch in itertools.product(["parser/dev_uas", "labeller/dev_las"], range(EPOCHS)):
            metrics.append(Metric(key, scores.uas - 5 / 2**epoch, 0, epoch + 1))
        run = store.create_run(experiment, tags=tags).info.run_id
        store.log_batch(run, metrics, [Param(*item) for item in (params | CONSTANT_PARAMS).items()])
        store.log_artifacts(run, "staged")
        store.set_terminated(run)
    shutil.rmtree("staged")


def time_compare(*options: str) -> None:
    command = [Path(sys.executable).with_name("arclab"), "compare", *options]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{' '.join(['arclab compare', *options]):32} {wall:5.1f} s wall {cpu:5.1f} s CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dev", type=Path, help="a CoNLL-U file with gold trees")
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()
    dev = args.dev.resolve()
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        log_sweep(dev, args.runs)
        print(f"{args.runs} runs on {dev.name}")
        time_compare()
        time_compare("--output", "report")


if __name__ == "__main__":
    main()
