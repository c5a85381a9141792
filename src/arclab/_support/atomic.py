"""Writing that either completes or leaves the old content in place."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from arclab.errors import ArclabError

DRAFTS = ".arclab-"  # how the names of the folders for unfinished writing begin


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or a folder at, and move it to `path` on success."""
    try:
        if path.is_fifo() or path.is_char_device():  # /dev/null and pipes cannot be replaced
            yield path
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=DRAFTS) as folder, ExitStack() as undo:
            draft = Path(folder, target.name)
            yield draft
            if target.is_file():
                shutil.copymode(target, draft)
            elif target.is_dir() and draft.is_dir():  # a folder cannot be renamed over another
                old = Path(folder, f"{target.name}.old")
                undo.callback(lambda: target.exists() or old.rename(target))
                target.rename(old)
            draft.replace(target)
    except OSError as error:
        raise ArclabError(f"{path}: cannot write it: {error.strerror or error}") from error
