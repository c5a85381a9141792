"""Everything that MLflow is told about a run, as a value that can wait in the run's folder."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from mlflow import MlflowClient, entities
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT, MLFLOW_PARENT_RUN_ID
from mlflow.utils.validation import MAX_DATASET_NAME_SIZE, MAX_PARAM_VAL_LENGTH
from pydantic import TypeAdapter

from arclab._support.atomic import replacing
from arclab.errors import ArclabError
from arclab.tracking import model
from arclab.tracking.store import client, experiment_id, explained, split_tags, without_passwords

RECORD = "mlflow.json"
ERROR = "arclab.error"


def now() -> int:
    """The time as MLflow counts it, in milliseconds since 1970."""
    return int(time.time() * 1000)


class Point(NamedTuple):
    """One value of a metric."""

    key: str
    value: float
    timestamp: int
    step: int


@dataclass(frozen=True)
class Dataset:
    """One of a run's data sets, for MLflow's Dataset column. Its sentences are not stored.

    Args:
        split: what it is used for, such as "train" or "dev".
        name: its treebank.
        digest: the SHA-256 of its sentences.
        sentences: how many it has.
        words: how many they have.
        source: its files.
    """

    split: str
    name: str
    digest: str
    sentences: int
    words: int
    source: str = ""

    def as_input(self) -> entities.DatasetInput:
        """The data set in MLflow's terms."""
        dataset = entities.Dataset(
            name=f"{self.name} {self.split}"[-MAX_DATASET_NAME_SIZE:],
            digest=self.digest[:16],
            source_type="local",
            source=json.dumps({"uri": without_passwords(self.source)}),
            profile=json.dumps({"num_rows": self.sentences, "words": self.words}),
        )
        use = entities.InputTag(MLFLOW_DATASET_CONTEXT, self.split)
        return entities.DatasetInput(dataset, [use])


@dataclass
class Contents:
    """What MLflow should hold about one run. Sending any of it twice does no harm.

    Args:
        experiment: the name of the MLflow experiment.
        name: the run's name.
        params: its settings.
        tags: what else is known of it from the start.
        datasets: what it is trained and scored on.
        metrics: every value so far.
        artifacts: names of files and subfolders in the run's folder.
        id: MLflow's id of the run, once it has one.
        start_time: when the work began.
        end_time: when it ended, which may be long before it is sent.
    """

    experiment: str
    name: str
    params: dict[str, str]
    tags: dict[str, str]
    datasets: list[Dataset] = field(default_factory=list)
    metrics: list[Point] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)
    id: str = ""
    start_time: int = field(default_factory=now)
    end_time: int | None = None

    def create(self, store: MlflowClient) -> None:
        """Start an MLflow run with these settings and data sets, and take its id."""
        experiment = experiment_id(store, self.experiment)
        tags = split_tags(self.tags)
        self.id = store.create_run(experiment, self.start_time, tags, self.name).info.run_id
        params = [entities.Param(key, _shortened(value)) for key, value in self.params.items()]
        store.log_batch(self.id, params=params)
        if self.datasets:
            store.log_inputs(self.id, [dataset.as_input() for dataset in self.datasets])
        # The first artifact, so that a store that cannot be written is found before training.
        with explained("its artifact store cannot be written"):
            store.log_dict(self.id, {"params": self.params, "tags": self.tags}, "about.json")

    def send_metrics(self, store: MlflowClient, start: int = 0) -> None:
        """Send the metrics from number `start` on."""
        store.log_batch(self.id, [entities.Metric(*point) for point in self.metrics[start:]])

    def send_artifacts(self, store: MlflowClient, folder: Path) -> None:
        """Upload the artifacts from `folder`. The one called "model" becomes an MLflow model."""
        for name in self.artifacts:
            path = folder / name
            if name == model.NAME:
                model.log_model(store, self.id, path)
            elif path.is_dir():
                store.log_artifacts(self.id, str(path), name)
            else:
                store.log_artifact(self.id, str(path), name.rpartition("/")[0] or None)

    def save(self, folder: Path) -> None:
        """Write the file that `arclab record` reads."""
        values = TypeAdapter(Contents).dump_python(self)
        with replacing(folder / RECORD) as draft:
            draft.write_text(json.dumps(values) + "\n", encoding="utf-8")  # pydantic's loses NaN

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote, and check that the files it names are in the folder."""
        with explained(f"{folder / RECORD} is damaged"):
            contents = TypeAdapter(cls).validate_python(json.loads((folder / RECORD).read_bytes()))
        for name in contents.artifacts:
            if Path(name).is_absolute() or ".." in Path(name).parts or not (folder / name).exists():
                raise ArclabError(f"{folder} lacks {name}, which is part of the run")
        return contents


def record(folder: Path) -> tuple[str, bool]:
    """Record a finished run from its folder: complete its MLflow run, or make one if there is none.

    Returns:
        The id of the MLflow run, and whether anything had to be sent.
    """
    contents, store = Contents.load(folder), client()
    with explained(f"MLflow cannot record {folder}"):
        run = _find(store, contents.id)
        if run and run.info.status == "FINISHED":
            return contents.id, False
        if not run:
            if not _find(store, contents.tags.get(MLFLOW_PARENT_RUN_ID, "")):
                contents.tags.pop(MLFLOW_PARENT_RUN_ID, None)
            contents.create(store)
            contents.save(folder)
        elif ERROR in run.data.tags:
            store.delete_tag(contents.id, ERROR)
        contents.send_metrics(store)
        contents.send_artifacts(store, folder)
        store.set_terminated(contents.id, "FINISHED", contents.end_time)
    return contents.id, True


def _find(store: MlflowClient, run_id: str) -> entities.Run | None:
    """The run, unless it is deleted or was never in this store."""
    try:
        run = store.get_run(run_id) if run_id else None
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return run if run and run.info.lifecycle_stage == "active" else None


def _shortened(value: str) -> str:
    """MLflow would cut a long value, and two that differ at the end would look the same."""
    if len(value) <= MAX_PARAM_VAL_LENGTH:
        return value
    digest = f"... sha256:{hashlib.sha256(value.encode()).hexdigest()}"
    return value[: MAX_PARAM_VAL_LENGTH - len(digest)] + digest
