"""A run's output folder. The run replaces and uploads only files that it wrote there itself."""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from arclab._support.atomic import replacing
from arclab.errors import ArclabError

MANIFEST = ".arclab.json"
METRICS = "metrics.json"  # written last, so it marks a finished run
GROWING = "any"  # in place of the hash of a log, or of another file that keeps changing


class FolderTakenError(ArclabError):
    """The folder holds something that the run must not replace."""


class RunFolder:
    """A folder whose manifest says which run it belongs to, and what that run has written.

    Args:
        path: The folder. It may hold other files too.
        fingerprint: The identity of the run that is to write there.
        results: The files and subfolders that the run will write through `writing`.
        growing: Those that change as it goes on, such as its log.
    """

    def __init__(
        self, path: Path, fingerprint: str, results: Collection[str], growing: Collection[str]
    ) -> None:
        self.path, self.fingerprint = path, fingerprint
        self.results, self.growing = results, growing
        self._hashes: dict[str, list[str]] = {}  # by name, each content that a run has put there

    @contextmanager
    def claimed(self, inputs: Iterable[Path]) -> Iterator[None]:
        """Hold the folder, clearing what an unfinished run with other settings has left.

        Args:
            inputs: What the run reads. None of it may be where a run has written or will write.
        """
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.path / ".arclab.lock", timeout=0))
            except Timeout:
                raise self._taken(f"another run is at work in {self.path}") from None
            except OSError as error:
                raise ArclabError(f"{self.path}: cannot write there: {error.strerror}") from error
            owner = self._read_manifest()
            outputs = {(self.path / name).resolve() for name in [*self.results, *self._hashes]}
            for path in inputs:
                if not outputs.isdisjoint([path.resolve(), *path.resolve().parents]):
                    raise self._taken(f"the run's results would overwrite its input {path}")
            if owner != self.fingerprint and METRICS in self._hashes and self._exists(METRICS):
                raise self._taken(f"{self.path} holds a finished run with other settings or inputs")
            for name in [*self.results, *self.growing]:
                self._check(name)
            if owner != self.fingerprint:
                self._clear()
            self._hashes |= {name: [GROWING] for name in self.growing}
            self._write_manifest()
            yield

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a path at which to write one of the results, and then move it into place."""
        with replacing(self.path / name) as draft:
            yield draft
            self._check(name)
            # Listed before it is in place, so that no interruption leaves a file unaccounted for.
            self._hashes[name] = [*self._hashes.get(name, [])[-1:], content_hash(draft)]
            self._write_manifest()

    def write_text(self, name: str, text: str) -> None:
        """Write one of the results."""
        with self.writing(name) as draft:
            draft.write_text(text, encoding="utf-8")

    def _exists(self, name: str) -> bool:
        return (self.path / name).exists()

    def _is_own(self, name: str) -> bool:
        hashes = self._hashes.get(name, [])
        return GROWING in hashes or (bool(hashes) and content_hash(self.path / name) in hashes)

    def _check(self, name: str) -> None:
        if self._exists(name) and not self._is_own(name):
            why = "has been changed" if name in self._hashes else "is not from this run"
            raise self._taken(f"the run would overwrite {self.path / name}, which {why}")

    def _clear(self) -> None:
        """Checkpoints stay: each is used only for the work that made it."""
        for name in [name for name, hashes in self._hashes.items() if GROWING not in hashes]:
            if self._exists(name) and self._is_own(name):
                path = self.path / name
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            del self._hashes[name]

    def _read_manifest(self) -> str | None:
        """The fingerprint of the folder's run. A damaged manifest vouches for no file."""
        with suppress(FileNotFoundError, ValueError, KeyError):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            self._hashes = manifest["files"]
            return manifest["fingerprint"]
        return None

    def _write_manifest(self) -> None:
        with replacing(self.path / MANIFEST) as draft:
            manifest = {"fingerprint": self.fingerprint, "files": self._hashes}
            draft.write_text(json.dumps(manifest, indent=1) + "\n")

    def _taken(self, cause: str) -> FolderTakenError:
        return FolderTakenError(f"{cause}; choose another hydra.run.dir")


def content_hash(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of all the files in a folder."""
    if path.is_dir():
        entries = [(entry.name, content_hash(entry)) for entry in sorted(path.iterdir())]
        return hashlib.sha256(json.dumps(entries).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
