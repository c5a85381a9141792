"""Writing a run to MLflow while it trains."""

import logging
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Self

from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE
from mlflow.utils.validation import MAX_TAG_VAL_LENGTH

from arclab.errors import ArclabError
from arclab.tracking.contents import ERROR, RECORD, Contents, Dataset, Point, now
from arclab.tracking.store import client, explained, without_passwords

__all__ = ["RECORD", "Dataset", "Run", "end_status"]

logger = logging.getLogger(__name__)
MAX_NAME_LENGTH = 250  # the width of MLflow's column
MAX_ERROR_LENGTH = 2000


class Run:
    """A new MLflow run. Leaving its `with` block ends it as FINISHED, FAILED or KILLED.

    Once it has started, a store that stops answering never stops the work: the metrics wait in
    memory. If the store is still away at the end, leaving the block raises an `ArclabError` that
    says how to record the run later.

    Args:
        experiment: the name of the MLflow experiment.
        name: the run's name.
        params: its settings.
        tags: what else is known of it.
        datasets: what it is trained and scored on.
        required: whether a store that fails at the start or the end is an error, or a warning.
    """

    def __init__(
        self,
        experiment: str,
        name: str,
        params: Mapping[str, str],
        tags: Mapping[str, str],
        datasets: Iterable[Dataset] = (),
        *,
        required: bool = True,
    ) -> None:
        self.store = client()
        self._contents = Contents(
            experiment,
            without_passwords(name)[:MAX_NAME_LENGTH],
            {key: without_passwords(value) for key, value in params.items()},
            {key: without_passwords(value) for key, value in tags.items()},
            list(datasets),
        )
        self._required, self._connected = required, False
        self._sent = 0  # of the metrics
        self._folder: Path | None = None
        try:
            with explained("MLflow cannot start the run"):
                self._contents.create(self.store)
                self.experiment_id: str = self.store.get_run(self.id).info.experiment_id
            self._connected = True
        except BaseException as failure:
            if required or not isinstance(failure, ArclabError):
                self._mark_unfinished(failure)
                raise
            logger.warning(failure)

    @property
    def id(self) -> str:
        """MLflow's id of the run."""
        return self._contents.id

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None:
            self._mark_unfinished(error)
            return
        try:
            self._finish()
        except BaseException as failure:
            self._mark_unfinished(failure)
            if not isinstance(failure, ArclabError):
                raise
            message = str(failure)
            if self._folder and (self._folder / RECORD).exists():
                command = shlex.join(["arclab", "record", str(self._folder)])
                message += f"\nThe results are saved. Record them later with: {command}"
            if self._required:
                raise ArclabError(message) from None
            logger.warning(message)

    def step(self, name: str, params: Mapping[str, str] = {}) -> "Run":
        """A child run for one step of this one. A store that is away does not stop it."""
        tags = {MLFLOW_PARENT_RUN_ID: self.id, "arclab.kind": "step"}
        return Run(self._contents.experiment, name, params, tags, required=False)

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Record the metrics' values after epoch `step`."""
        points = self._contents.metrics
        points += [Point(key, float(value), now(), step) for key, value in metrics.items()]
        if self._connected:
            self._connected = False
            with _warning("MLflow does not answer; it will be tried again after training"):
                self._contents.send_metrics(self.store, self._sent)
                self._connected, self._sent = True, len(points)

    def attach(self, folder: Path, names: Iterable[str]) -> None:
        """Have files stored as artifacts when the run finishes.

        Args:
            folder: the run's folder. It also gets the file that `arclab record` reads.
            names: files and subfolders in it. "model" is logged as an MLflow model.
        """
        self._folder, self._contents.artifacts = folder, list(names)

    def describe(self, markdown: str) -> None:
        """Set the description that MLflow shows on the run's page, cut at a line if too long."""
        if len(markdown) > MAX_TAG_VAL_LENGTH:
            rest = "\n\nThe rest is in the artifacts."
            markdown = markdown[: MAX_TAG_VAL_LENGTH - len(rest)].rpartition("\n")[0] + rest
        with explained("MLflow cannot store the description"):
            self.store.set_tag(self.id, MLFLOW_RUN_NOTE, markdown)

    def whereabouts(self) -> str:
        """Where a person finds this run."""
        uri = self.store.tracking_uri
        if uri.startswith(("http:", "https:")):
            return f"{uri.rstrip('/')}/#/experiments/{self.experiment_id}/runs/{self.id}"
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            return f"run {self.id}; see it with `mlflow ui`"
        return f"run {self.id} in {without_passwords(uri)}"

    def _finish(self) -> None:
        contents = self._contents
        contents.end_time = now()
        if self._folder:
            contents.save(self._folder)
        with explained("MLflow's record of this run is incomplete"):
            if not self.id:  # a step that began while the store was away
                contents.create(self.store)
                if self._folder:
                    contents.save(self._folder)
            contents.send_metrics(self.store, self._sent)
            if self._folder:
                contents.send_artifacts(self.store, self._folder)
            self.store.set_terminated(self.id, "FINISHED")

    def _mark_unfinished(self, error: BaseException) -> None:
        if not self.id:
            return
        status = end_status(error)
        with _warning(f"MLflow cannot mark the run {status}"):
            self.store.set_terminated(self.id, status)
            if status == "FAILED":
                message = without_passwords(str(error) or repr(error))
                self.store.set_tag(self.id, ERROR, message[:MAX_ERROR_LENGTH])
            self._contents.send_metrics(self.store, self._sent)


def end_status(error: BaseException | None) -> str:
    """MLflow's status for a run that ended with this error, or with none."""
    if error is None:
        return "FINISHED"
    return "FAILED" if isinstance(error, Exception) else "KILLED"


@contextmanager
def _warning(failure: str) -> Iterator[None]:
    try:
        with explained(failure):
            yield
    except ArclabError as error:
        logger.warning(error)
