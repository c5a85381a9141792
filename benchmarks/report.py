"""Time `arclab compare` over a large sweep of simulated runs on a real dev set.

    python benchmarks/report.py UD_French-Sequoia/fr_sequoia-ud-dev.conllu

The runs are written to a temporary SQLite store. Only the report is timed, as a whole process.
"""

import argparse
import contextlib
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arclab.data import Sentence, read, write
from arclab.evaluation import score
from arclab.tracking.runs import Run

SEEDS = 4
EPOCHS = 10
CONSTANT_PARAMS = {"data": "files"} | {f"scorer.option{number}": "1" for number in range(40)}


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


def log_job(job: int, parent: str, name: str, gold: list[Sentence]) -> None:
    """Record a run in the form that real ones have, staging its files in the current folder."""
    setting, seed = divmod(job, SEEDS)
    predicted = with_errors(gold, 0.2 / (1 + setting / 100), np.random.default_rng(job))
    write(predicted, "dev.conllu")
    params = {"setting": str(setting), "seed": str(seed)}
    tags = {
        "mlflow.parentRunId": parent,
        "arclab.kind": "run",
        "arclab.job": str(job),
        "arclab.overrides": json.dumps([f"{key}={value}" for key, value in params.items()]),
    } | dict.fromkeys(["arclab.treebank", "arclab.train_hash", "arclab.dev_hash"], name)
    scores = score(gold, predicted)
    with Run("benchmark", f"job {job}", params | CONSTANT_PARAMS, tags) as run:
        for epoch in range(1, EPOCHS + 1):
            progress = scores.uas - 10 / 2**epoch
            run.log({"parser/dev_uas": progress, "labeller/dev_las": progress}, epoch)
        run.log({f"dev_{metric}": value for metric, value in scores._asdict().items()})
        run.log({"train_seconds": 10 + setting, "parse_words_per_second": 1e6 / (10 + setting)})
        run.attach(Path(), ["gold", "dev.conllu"])


def time_compare(*options: str) -> None:
    command = [sys.executable, "-m", "arclab", "compare", *options]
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
    gold = list(read(args.dev))
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        write(gold, "gold/dev.conllu.gz")
        with Run("benchmark", "sweep", {}, {"arclab.kind": "sweep"}) as parent:
            for job in range(args.runs):
                log_job(job, parent.id, args.dev.stem, gold)
        print(f"{args.runs} runs on {args.dev.name}")
        time_compare()
        time_compare("--output", "report")


if __name__ == "__main__":
    main()
