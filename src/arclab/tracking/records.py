"""Reading runs back from MLflow. Nothing here looks at the folder in which a run was made."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from arclab.data import Sentence, read
from arclab.errors import ArclabError
from arclab.tracking.store import client, experiments, explained, search
from arclab.tracking.sweeps import children, reused_runs

os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")  # it draws one for each file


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
    store: MlflowClient = field(repr=False, compare=False)

    def predictions(self, split: str) -> str:
        with self._downloaded(f"{split}.conllu") as path:
            return path.read_text(encoding="utf-8", errors="replace")

    def gold(self, split: str) -> list[Sentence]:
        with self._downloaded(f"gold/{split}.conllu.gz") as path:
            return list(read(path))

    @property
    def overrides(self) -> list[str]:
        return json.loads(self.tags.get("arclab.overrides", "[]"))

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
    """Runs to compare, and how their sweep asked for them to be reported."""

    title: str
    records: list[Record]
    baseline: Sequence[str] = ()
    split: str = "dev"


def select_runs(ids: Sequence[str]) -> Selection:
    """The runs with these ids, in this order. A sweep's id stands for all its jobs."""
    store = client()
    runs = [_get(store, run_id) for run_id in dict.fromkeys(ids)]
    if len(runs) == 1 and _kind(runs[0]) == "sweep":
        tags = runs[0].data.tags
        baseline = json.loads(tags.get("arclab.baseline", "[]"))
        split = tags.get("arclab.split", "dev")
        return Selection(runs[0].info.run_name, _jobs(store, runs[0]), baseline, split)
    records = {
        record.id: record
        for run in runs
        for record in (_jobs(store, run) if _kind(run) == "sweep" else [_record(store, run)])
    }
    numbered = [replace(record, job=job) for job, record in enumerate(records.values())]
    return Selection("Chosen runs", numbered)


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


def _jobs(store: MlflowClient, sweep: Run) -> list[Record]:
    """A sweep's children, and the earlier runs that stand in for the jobs that it skipped."""
    records = [_record(store, run) for run in children(store, sweep.info.run_id)]
    for job, run_id in reused_runs(sweep).items():
        records.append(replace(_record(store, _get(store, run_id)), job=job))
    return sorted(records, key=lambda record: record.job)


def _record(store: MlflowClient, run: Run) -> Record:
    info, data = run.info, run.data
    if _kind(run) != "run":
        raise ArclabError(f"run {info.run_id} was not made by arclab")
    job = int(data.tags.get("arclab.job", 0))
    about = (info.run_id, info.run_name, info.status, info.start_time, job)
    return Record(*about, data.params, data.tags, data.metrics, info.artifact_uri, store)


def _kind(run: Run) -> str | None:
    return run.data.tags.get("arclab.kind")


def _get(store: MlflowClient, run_id: str) -> Run:
    with explained(f"MLflow cannot read run {run_id}"):
        return store.get_run(run_id)
