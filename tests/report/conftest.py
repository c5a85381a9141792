"""Records of made-up runs, whose numbers of errors the tests choose."""

import itertools
import json
import random

import pytest

from arclab.data import Sentence, Word
from arclab.report.ablation import build_report
from arclab.tracking.records import Record, Selection


class StoredInMemory(Record):
    def gold(self, split):
        return self.store["gold"]

    def predictions(self, split):
        return "".join(map(str, self.store["predicted"])).encode()

    def curve(self, metric):
        return {1: 50.0, 2: self.metrics[metric]}


@pytest.fixture
def make_run():
    """A run with `errors` wrong heads among 200 words, from overrides such as `decoder=mst`."""
    jobs = itertools.count()

    def make(overrides, errors=20, *, treebank="Toy", word="word", status="FINISHED", **more):
        job = next(jobs)
        params = {"data": "files", "decoder": "eisner1", "learner": "mira", "seed": "1"} | more.get(
            "params", {}
        )
        params |= dict(override.split("=", 1) for override in overrides.split())
        words = Sentence(
            [Word(str(n), word, upos="PUNCT" if n == 5 else "X") for n in range(1, 6)], []
        )
        labels = ["root", word, word, word, word]
        wrong = random.Random(job).sample(range(40), errors)
        *start, last = more.get("heads", [0, 1, 2, 3, 4])
        trees = {
            "gold": [words.with_tree([*start, last], labels)] * 40,
            "predicted": [
                words.with_tree([*start, last - (n in wrong)], labels) for n in range(40)
            ],
        }
        tags = {
            "arclab.kind": "run",
            "arclab.job": str(job),
            "arclab.overrides": json.dumps(overrides.split()),
            "arclab.treebank": treebank,
        } | {f"arclab.{split}_hash": treebank for split in ("train", "dev", "test")}
        tags |= {f"arclab.{key}": value for key, value in more.get("tags", {}).items()}
        metrics = dict.fromkeys(["dev_uas", "parser/dev_uas", "labeller/dev_las"], 100 - errors / 2)
        metrics |= more.get("metrics", {}) | {
            "train_seconds": 2.0 + job,
            "parse_words_per_second": 5000.0,
        }
        return StoredInMemory(
            f"id{job}", f"run{job}", status, job, job, params, tags, metrics, "", trees
        )

    return make


@pytest.fixture
def report_of():
    def build(*runs, style=None, **options):
        return build_report(Selection("Title", list(runs), **options), style)

    return build
