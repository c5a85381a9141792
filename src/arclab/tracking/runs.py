"""Writing a run to MLflow."""

import logging
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Self

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from arclab.errors import ArclabError
from arclab.tracking.store import client, explained, without_passwords

logger = logging.getLogger(__name__)
MAX_NAME_LENGTH = 250  # the width of MLflow's column
MAX_ERROR_LENGTH = 2000


class Run:
    """A new MLflow run. Leaving its `with` block ends it as FINISHED, FAILED or KILLED.

    Once it has started, a store that stops answering never stops the work: the metrics wait in
    memory, and what still cannot be stored at the end is reported in a warning.
    """

    def __init__(
        self, experiment: str, name: str, params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None:
        name = without_passwords(name)[:MAX_NAME_LENGTH]
        self.store = client()
        self._unsent: list[Metric] = []
        self._connected = True
        self._folder = Path()
        self._artifacts: list[str] = []
        with explained("MLflow cannot start the run"):
            self.experiment_id = _experiment_id(self.store, experiment)
            self.id: str = self.store.create_run(self.experiment_id, run_name=name).info.run_id
            self.store.log_batch(
                self.id,
                params=[Param(key, without_passwords(value)) for key, value in params.items()],
                tags=[RunTag(key, without_passwords(value)) for key, value in tags.items()],
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            with explained("MLflow's record of this run is incomplete"):
                self._send_metrics()
                self._send_artifacts()
        except ArclabError as failure:
            logger.warning(failure)
            error = error or failure
        except KeyboardInterrupt as interruption:
            error = interruption
            raise
        finally:
            self._end(error)

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        self._unsent += [Metric(key, float(value), now, step) for key, value in metrics.items()]
        if self._connected:
            try:
                with explained("MLflow does not answer; it will be tried again after training"):
                    self._send_metrics()
            except ArclabError as failure:
                logger.warning(failure)
                self._connected = False

    def attach(self, folder: Path, names: Iterable[str]) -> None:
        """Have these files and subfolders of `folder` stored as artifacts when the run ends."""
        self._folder, self._artifacts = folder, list(names)

    def whereabouts(self) -> str:
        """Where a person finds this run."""
        uri = self.store.tracking_uri
        if uri.startswith(("http:", "https:")):
            return f"{uri.rstrip('/')}/#/experiments/{self.experiment_id}/runs/{self.id}"
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            return f"run {self.id}; see it with `mlflow ui`"
        return f"run {self.id} in {without_passwords(uri)}"

    def _send_metrics(self) -> None:
        self.store.log_batch(self.id, metrics=self._unsent)
        self._unsent = []

    def _send_artifacts(self) -> None:
        for name in self._artifacts:
            path = self._folder / name
            if path.is_dir():
                self.store.log_artifacts(self.id, str(path), name)
            else:
                self.store.log_artifact(self.id, str(path))

    def _end(self, error: BaseException | None) -> None:
        status = end_status(error)
        try:
            with explained(f"MLflow cannot mark the run {status}"):
                if status == "FAILED":
                    message = without_passwords(str(error) or repr(error))
                    self.store.set_tag(self.id, "arclab.error", message[:MAX_ERROR_LENGTH])
                self.store.set_terminated(self.id, status)
        except ArclabError as failure:
            logger.warning(failure)


def end_status(error: BaseException | None) -> str:
    if error is None:
        return "FINISHED"
    return "FAILED" if isinstance(error, Exception) else "KILLED"


def _experiment_id(store: MlflowClient, name: str) -> str:
    if store.get_experiment_by_name(name) is None:
        try:
            return store.create_experiment(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another process was faster
                raise
    experiment = store.get_experiment_by_name(name)
    assert experiment is not None
    return experiment.experiment_id
