"""Each stage's progress on disk, under a hash of all that it depends on.

So a broken run goes on where it stopped, and the jobs of a sweep share the stages that are equal.
"""

import json
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import equinox as eqx
import jax
from filelock import FileLock

from arclab._support.atomic import DRAFTS, replacing
from arclab._support.digest import digest
from arclab._support.source import source_hash
from arclab.errors import ArclabError

MIN_SECONDS = 1.0  # between two checkpoints of a stage

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """How far the training of a model has come."""

    best: Any  # the model at its best epoch so far
    best_epoch: int = 0
    best_score: float = -1.0
    history: list[dict[str, float]] = field(default_factory=list)  # each epoch's metrics
    seconds: float = 0.0
    is_finished: bool = False

    def after(self, metrics: dict[str, float], score: float, model: Any) -> "Progress":
        """The progress after one more epoch, which gave this model."""
        now = replace(self, history=[*self.history, metrics])
        if score < self.best_score:
            return now
        return replace(now, best=model, best_epoch=len(now.history), best_score=score)


class Checkpoint:
    """A file with a line of JSON, the best model's arrays and, until the end, the learner's."""

    def __init__(self, name: str, path: Path | None) -> None:
        self.name, self.path, self.saved_at = name, path, time.monotonic()

    def load(self, model: Any, start: Callable[[], Any]) -> tuple[Progress, Any]:
        """The progress and the learner's state: from the file, or else those before training."""
        if not (self.path and self.path.exists()):
            return Progress(model), start()
        try:
            with self.path.open("rb") as file:
                facts = json.loads(file.readline())
                like = model, None if facts["is_finished"] else start()
                best, state = eqx.tree_deserialise_leaves(file, like, _on_same_device)
        except (EOFError, ValueError, RuntimeError) as error:
            raise ArclabError(f"{self.path}: the checkpoint is damaged; delete it") from error
        logger.info("The %s has %d epoch(s) from a checkpoint.", self.name, len(facts["history"]))
        return Progress(best, **facts), state

    def save(self, progress: Progress, state: Any) -> None:
        """Write the file, unless that was done a moment ago and training goes on."""
        is_due = progress.is_finished or time.monotonic() - self.saved_at >= MIN_SECONDS
        if self.path and is_due:
            facts = {key: value for key, value in vars(progress).items() if key != "best"}
            with replacing(self.path) as draft, draft.open("wb") as file:
                file.write(json.dumps(facts).encode() + b"\n")
                for leaf in jax.tree.leaves(
                    [progress.best, None if progress.is_finished else state]
                ):
                    eqx.default_serialise_filter_spec(file, leaf)
            self.saved_at = time.monotonic()


class Checkpoints:
    """The checkpoints of one run's stages, each of which may depend on those before it.

    Args:
        folder: Where they are kept; with None, nowhere.
        inputs: What all the stages depend on, such as the seed and the dev set.
    """

    def __init__(self, folder: str | Path | None, inputs: object) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._so_far: object = inputs, source_hash(), jax.__version__

    @contextmanager
    def next(self, name: str, inputs: object) -> Iterator[Checkpoint]:
        """The next stage's checkpoint. If another process is at work on it, this waits."""
        if self.folder is None:
            yield Checkpoint(name, None)
            return
        self._so_far = key = digest([self._so_far, inputs])
        path = self.folder / f"{name}-{key[:24]}.checkpoint"
        try:
            held = FileLock(f"{path}.lock").acquire()
        except OSError as error:
            cause = error.strerror or error
            raise ArclabError(f"{self.folder}: cannot keep checkpoints there: {cause}") from error
        with held:
            yield Checkpoint(name, path)


def remove(folder: Path) -> None:
    """Delete the checkpoints in a folder, and the folder if it holds nothing else."""
    for path in [*folder.glob("*.checkpoint"), *folder.glob("*.checkpoint.lock")]:
        path.unlink()
    for draft in folder.glob(f"{DRAFTS}*"):  # of a process that was killed as it wrote
        shutil.rmtree(draft)
    with suppress(OSError):
        folder.rmdir()


def _on_same_device(file: BinaryIO, like: Any) -> Any:
    loaded = eqx.default_deserialise_filter_spec(file, like)
    return jax.device_put(loaded, like.sharding) if isinstance(like, jax.Array) else loaded
