"""Reading runs back from MLflow. Nothing here looks at the folder in which a run was made."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from arclab.data import Sentence, read
from arclab.errors import ArclabError
from arclab.tracking.identity import Identity
from arclab.tracking.store import client, experiments, explained, search, whole_tags
from arclab.tracking.sweeps import children, reused_runs

os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")  # it draws one for each file
OUTSIDE = "outside_system"  # the parameter that names a system which arclab did not train


@dataclass(frozen=True)
class Record:
    """What MLflow holds about one run."""

    id: str
    name: str
    status: str
    start_time: int
    job: int
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, float]
    artifact_uri: str
    store: Any = field(repr=False, compare=False)  # the MlflowClient

    @cached_property
    def identity(self) -> Identity:
        """What tells it from other runs."""
        return Identity(self.params, self.tags, self.metrics)

    @property
    def outside(self) -> str:
        """The name of the outside system whose file this is; empty for arclab's own runs."""
        return self.params.get(OUTSIDE, "")

    @cached_property
    def overrides(self) -> list[str]:
        """The overrides on its command line."""
        return json.loads(self.tags.get("arclab.overrides", "[]"))

    def predictions(self, key: str) -> bytes:
        """Its CoNLL-U for a dev or test set, such as `dev` or `test-pud`."""
        with self._downloaded(f"{key}.conllu") as path:
            return path.read_bytes()

    def gold(self, key: str) -> list[Sentence]:
        """The right trees of that set."""
        with self._downloaded(f"gold/{key}.conllu.gz") as path:
            return list(read(path))

    def curve(self, metric: str) -> dict[int, float]:
        """A metric's value after each epoch."""
        with explained(f"MLflow cannot read {metric}"):
            history = self.store.get_metric_history(self.id, metric)
        return {point.step: point.value for point in sorted(history, key=lambda p: p.timestamp)}

    @contextmanager
    def _downloaded(self, artifact: str) -> Iterator[Path]:
        with (
            TemporaryDirectory() as folder,
            explained(f"MLflow cannot read the artifact {artifact}"),
        ):
            # The client's own method would look the run up twice for every file.
            files = get_artifact_repository(self.artifact_uri, tracking_uri=self.store.tracking_uri)
            yield Path(files.download_artifacts(artifact, folder))


@dataclass(frozen=True)
class Selection:
    """Runs to compare, and how to report them.

    Args:
        title: The report's title.
        records: The runs.
        baseline: Conditions that the baseline meets. By default it is the first job's setting.
        split: `dev` or `test`. By default `dev`, unless the runs are there for their test sets.
        steps: A key whose values are each compared with the one before.
        punctuation: False leaves it out, even if the runs counted it.
        search: The objective, if the runs are the trials of a search.
        defaults: The id of the search's run with the default settings.
    """

    title: str
    records: list[Record]
    baseline: Sequence[str] = ()
    split: str | None = None
    steps: str | None = None
    punctuation: bool = True
    search: str | None = None
    defaults: str | None = None


def select_runs(ids: Sequence[str]) -> Selection:
    """The runs with these ids, in this order. A sweep's id stands for all its jobs."""
    store = client()
    runs = [_get(store, run_id) for run_id in dict.fromkeys(ids)]
    if len(runs) == 1 and _kind(runs[0]) == "sweep":
        return _sweep(store, runs[0])
    records = [
        record
        for run in runs
        for record in (_jobs(store, run) if _kind(run) == "sweep" else [_record(store, run)])
    ]
    return Selection("Chosen runs", numbered(records))


def numbered(records: Sequence[Record]) -> list[Record]:
    """The distinct runs, as the jobs of one sweep in this order."""
    distinct = {record.id: record for record in records}
    return [replace(record, job=job) for job, record in enumerate(distinct.values())]


def select_experiment(name: str) -> Selection:
    """Every run of an MLflow experiment."""
    store = client()
    with explained("MLflow cannot find the experiment"):
        experiment = store.get_experiment_by_name(name)
    if experiment is None:
        names = ", ".join(sorted(experiments(store)))
        raise ArclabError(f"MLflow has no experiment {name!r}; it has: {names}")
    runs = search(store, [experiment.experiment_id], "tags.`arclab.kind` = 'run'")
    return Selection(f"Experiment {name}", [_record(store, run) for run in runs])


def select_latest_sweep() -> Selection:
    """The jobs of the sweep that started last."""
    store = client()
    sweeps = search(store, list(experiments(store).values()), "tags.`arclab.kind` = 'sweep'")
    latest = next(sweeps, None)
    if latest is None:
        raise ArclabError(
            "MLflow has no sweep; run this in the folder where you ran one, "
            "set MLFLOW_TRACKING_URI, or name runs or an --experiment"
        )
    return select_runs([latest.info.run_id])


def attach(run_id: str, folder: Path) -> None:
    """Add a folder's files to a run's artifacts."""
    with explained("MLflow cannot store the report"):
        client().log_artifacts(run_id, str(folder))


def _sweep(store: MlflowClient, sweep: Run) -> Selection:
    tags, jobs = whole_tags(sweep.data.tags), _jobs(store, sweep)
    defaults = next(
        (job.id for job in jobs if str(job.job) == tags.get("arclab.defaults_job")), None
    )
    split = tags.get("arclab.split")
    if split == "dev" and "report.split=dev" not in json.loads(tags.get("arclab.overrides", "[]")):
        split = None  # it is only the config's default
    return Selection(
        sweep.info.run_name,
        jobs,
        json.loads(tags.get("arclab.baseline", "[]")) or ([defaults] if defaults else []),
        split,
        tags.get("arclab.steps"),
        json.loads(tags.get("arclab.punctuation", "true")),
        tags.get("arclab.search"),
        defaults,
    )


def _jobs(store: MlflowClient, sweep: Run) -> list[Record]:
    """A sweep's children, and the earlier runs that stand in for the jobs that it skipped."""
    if _is_deleted(sweep):
        raise ArclabError(f"the sweep {sweep.info.run_id} is deleted; restore it in MLflow first")
    records = [_record(store, run) for run in children(store, sweep.info.run_id)]
    for job, run_id in reused_runs(sweep).items():
        if not _is_deleted(run := _get(store, run_id)):
            records.append(replace(_record(store, run), job=job))
    return sorted(records, key=lambda record: record.job)


def _record(store: MlflowClient, run: Run) -> Record:
    info, data, tags = run.info, run.data, whole_tags(run.data.tags)
    if _kind(run) != "run":
        raise ArclabError(f"run {info.run_id} was not made by arclab")
    status = "DELETED" if _is_deleted(run) else info.status
    about = (info.run_id, info.run_name, status, info.start_time, int(tags.get("arclab.job", 0)))
    return Record(*about, data.params, tags, data.metrics, info.artifact_uri, store)


def _is_deleted(run: Run) -> bool:
    return run.info.lifecycle_stage == "deleted"


def _kind(run: Run) -> str | None:
    return run.data.tags.get("arclab.kind")


def _get(store: MlflowClient, run_id: str) -> Run:
    with explained(f"MLflow cannot read run {run_id}"):
        return store.get_run(run_id)
