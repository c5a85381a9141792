"""Which code is running, so that no result of other code is taken for its own."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


@cache
def source_hash() -> str:
    """Unlike a commit, this also tells uncommitted edits and installed copies apart."""
    digest = hashlib.sha256()
    for path in sorted([*PACKAGE.rglob("[!.]*.py"), *PACKAGE.glob("scorers/*/[!.]*.yaml")]):
        digest.update(path.relative_to(PACKAGE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def is_unedited() -> bool:
    """Whether the files are still as they were when they were first hashed."""
    return source_hash.__wrapped__() == source_hash()
