"""Outside systems: files of predictions that stand in a report like runs."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from arclab.data import Sentence, write
from arclab.data.splits import digest
from arclab.errors import ArclabError
from arclab.evaluation import Gold
from arclab.report.ablation import Report
from arclab.report.sweep import attach_report
from arclab.tracking.records import OUTSIDE, Record, Selection
from arclab.tracking.runs import Run
from arclab.tracking.sweeps import REUSED


@dataclass(frozen=True)
class FileRecord(Record):
    """One seed of an outside system. Its id is the path of its file."""

    right: Sequence[Sentence] = field(default=(), repr=False)
    predicted: Sequence[Sentence] = field(default=(), repr=False)

    def gold(self, key: str) -> list[Sentence]:
        """The gold file's sentences."""
        return list(self.right)

    def predictions(self, key: str) -> bytes:
        """The text of the system's file."""
        return "".join(map(str, self.predicted)).encode()


class Outside:
    """Makes records of the files that are scored against one gold file.

    Args:
        path: The gold file.
        gold: Its sentences.
        runs: The runs with which the files are compared. They must have been scored on this gold.
        split: `dev` or `test`. By default it is what gold is to the runs, or else `test`.
    """

    def __init__(self, path: str, gold: Gold, runs: Sequence[Record], split: str | None) -> None:
        self.gold, self.name = gold, Path(path).name.partition(".conll")[0]
        self.hash = digest(gold.sentences)
        self._seeds: Counter[str] = Counter()
        splits = [split] if split else ["test", "dev"]
        if runs:
            splits = [
                each
                for each in splits
                if any(self.hash == on.pool for run in runs for on in run.identity.sets(each))
            ]
        if not splits:
            which = split or "dev or test"
            raise ArclabError(
                f"{path} is not the {which} set of any of the runs; each run keeps its own as "
                "gold/dev.conllu.gz and gold/test.conllu.gz"
            )
        self.split = splits[0]

    def record(self, name: str, path: str, predicted: Sequence[Sentence]) -> FileRecord:
        """The next seed of the system with this name."""
        self._seeds[name] += 1
        params = {OUTSIDE: name, "seed": str(self._seeds[name]), "file": path}
        if not self.gold.punctuation:
            params["evaluation.punctuation"] = "false"
        tags = {"arclab.kind": "run", "arclab.treebank": self.name}
        tags[f"arclab.{self.split}_hash"] = self.hash
        scores = self.gold.mark(predicted).scores
        metrics = {f"{self.split}_{key}": value for key, value in scores.items()}
        about = (f"{name}={path}", name, "FINISHED", int(1000 * time.time()), 0)
        return FileRecord(*about, params, tags, metrics, "", None, self.gold.sentences, predicted)


def record_comparison(selection: Selection, report: Report, experiment: str) -> Run:
    """Store a comparison in MLflow as a sweep, with a new run for each file, and the report."""
    baseline = next(iter(report.records.values()))[0]
    tags = {
        "arclab.kind": "sweep",
        "arclab.split": report.split,
    }
    tags["arclab.baseline"] = json.dumps([baseline.outside or baseline.id])
    tags["arclab.punctuation"] = json.dumps(report.punctuation)
    tags |= {"arclab.steps": report.steps} if report.steps else {}
    for record in selection.records:
        if not isinstance(record, FileRecord):
            tags[f"{REUSED}.{record.job}"] = record.id
    with Run(experiment, selection.title, {}, tags) as parent:
        _record_files(selection.records, report.split, experiment, parent.id)
        parent.describe(attach_report(report, parent.id))
    return parent


def _record_files(records: Iterable[Record], key: str, experiment: str, parent_id: str) -> None:
    names = [f"gold/{key}.conllu.gz", f"{key}.conllu"]
    for record in records:
        if isinstance(record, FileRecord):
            tags = record.tags | {"mlflow.parentRunId": parent_id, "arclab.job": str(record.job)}
            with (
                TemporaryDirectory() as folder,
                Run(experiment, record.name, record.params, tags) as run,
            ):
                for name, sentences in zip(names, (record.right, record.predicted), strict=True):
                    write(sentences, Path(folder, name))
                run.log(record.metrics)
                run.attach(Path(folder), names)
