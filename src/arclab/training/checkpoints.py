"""Each stage's progress on disk, under a hash of all that it depends on.

So a broken run goes on where it stopped, and the jobs of a sweep share the stages that are equal.
"""

import hashlib
import json
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from filelock import FileLock

from arclab._support.atomic import DRAFTS, replacing
from arclab._support.source import source_hash
from arclab.errors import ArclabError

MIN_SECONDS = 1.0  # between two checkpoints of a stage

logger = logging.getLogger(__name__)


@dataclass
class Progress:
    best: Any  # the weights of the best epoch so far
    best_epoch: int = 0
    best_score: float = -1.0
    history: list[dict[str, float]] = field(default_factory=list)  # each epoch's metrics
    seconds: float = 0.0
    is_finished: bool = False

    def after(
        self, metrics: dict[str, float], score: float, weights: Any, seconds: float
    ) -> "Progress":
        now = replace(self, history=[*self.history, metrics], seconds=self.seconds + seconds)
        if score < self.best_score:
            return now
        return replace(now, best=weights, best_epoch=len(now.history), best_score=score)


class Checkpoint:
    """A file of NumPy arrays: the progress as JSON, the best weights, and the learner's state."""

    def __init__(self, name: str, path: Path | None) -> None:
        self.name, self.path, self.saved_at = name, path, time.monotonic()
        self.arrays: list[np.ndarray] = []

    def load(self, like: Any) -> Progress:
        if not (self.path and self.path.exists()):
            return Progress(like)
        try:
            with self.path.open("rb") as file:
                facts = json.loads(np.load(file).tobytes())
                self.arrays = [np.load(file) for _ in range(facts.pop("arrays"))]
        except (EOFError, ValueError) as error:
            raise ArclabError(f"{self.path}: the checkpoint is damaged; delete it") from error
        progress = Progress(self._next(like), **facts)
        logger.info("The %s has %d epoch(s) from a checkpoint.", self.name, len(progress.history))
        return progress

    def state(self, start: Any) -> Any:
        return self._next(start) if self.arrays else start

    def save(self, progress: Progress, state: Any) -> None:
        is_due = progress.is_finished or time.monotonic() - self.saved_at >= MIN_SECONDS
        if self.path and is_due:
            arrays = jax.tree.leaves([progress.best, None if progress.is_finished else state])
            facts = {key: value for key, value in vars(progress).items() if key != "best"}
            text = json.dumps(facts | {"arrays": len(arrays)})
            with replacing(self.path) as draft, draft.open("wb") as file:
                for array in [np.frombuffer(text.encode(), np.uint8), *arrays]:
                    np.save(file, np.asarray(array), allow_pickle=False)
            self.saved_at = time.monotonic()

    def _next(self, like: Any) -> Any:
        return jax.tree.map(lambda old: jax.device_put(self.arrays.pop(0), old.sharding), like)


class Checkpoints:
    """The checkpoints of one run's stages, each of which may depend on those before it."""

    def __init__(self, folder: str | Path | None, given: object) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self.digest = hashlib.sha256(repr([given, source_hash(), jax.__version__]).encode())

    def depend_on(self, *given: object) -> None:
        leaves, structure = jax.tree.flatten(given)
        self.digest.update(repr(structure).encode())
        for leaf in leaves:
            is_array = isinstance(leaf, np.ndarray | jax.Array)
            self.digest.update(np.ascontiguousarray(leaf).data if is_array else repr(leaf).encode())

    @contextmanager
    def next(self, name: str, *given: object) -> Iterator[Checkpoint]:
        """If another process is at work on the same stage, this waits for its result."""
        if self.folder is None:
            yield Checkpoint(name, None)
            return
        self.depend_on(*given)
        path = self.folder / f"{name}-{self.digest.hexdigest()[:24]}.checkpoint"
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
