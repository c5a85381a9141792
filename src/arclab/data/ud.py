"""Finding and downloading Universal Dependencies treebanks."""

import logging
import re
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from platformdirs import user_cache_path

from arclab._support.atomic import replacing
from arclab.errors import ArclabError

logger = logging.getLogger(__name__)

RELEASE = "r2.16"
URL = "https://github.com/UniversalDependencies"
NAME = re.compile(r"UD_\w+-\w+")
SPLITS = ("train", "dev", "test")


def find(treebank: str, root: Path) -> Path:
    """A treebank's folder in an unpacked UD release."""
    if not root.is_dir():
        raise ArclabError(f"data.root: {root} is not a folder")
    if not (root / treebank).is_dir():
        choices = ", ".join(sorted(path.name for path in root.glob("UD_*"))) or "no UD_* folder"
        raise ArclabError(f"{root} has no treebank {treebank}; it has {choices}")
    return root / treebank


def split_files(folder: Path) -> dict[str, list[Path]]:
    """The files of each split. A large training set comes in parts: `*-ud-train-a.conllu`, ..."""
    files = {split: sorted(folder.glob(f"*-ud-{split}*.conllu")) for split in SPLITS}
    if not any(files.values()):
        raise ArclabError(f"{folder} has no file named like *-ud-train.conllu or *-ud-test.conllu")
    return files


def download(treebank: str, release: str = RELEASE, url: str = URL) -> Path:
    """A treebank's folder in the user's cache. It appears there only once it is complete.

    Args:
        treebank: Its name, such as `UD_English-EWT`.
        release: The tag of a UD release.
        url: A server that has `TREEBANK/archive/refs/tags/RELEASE.zip`.
    """
    if not NAME.fullmatch(treebank):
        raise ArclabError(f"data.treebank must be a name like UD_English-EWT, not {treebank!r}")
    if not re.fullmatch(r"r\d+(\.\d+)+", release):
        raise ArclabError(f"data.release must be a tag like {RELEASE}, not {release!r}")
    folder = user_cache_path("arclab") / "ud" / release / treebank
    if folder.is_dir():
        return folder
    address = f"{url.rstrip('/')}/{treebank}/archive/refs/tags/{release}.zip"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.is_dir():  # another job may have fetched it while this one waited
                logger.info("Downloading %s to %s", treebank, folder)
                _unpack(_fetch(address, scratch), folder)
    except (OSError, BadZipFile, EOFError, zlib.error) as error:
        raise ArclabError(
            f"cannot download {treebank} {release}: {error}. Check the name at "
            "universaldependencies.org, or name a folder that holds it with data.root=DIR"
        ) from error
    return folder


def _fetch(address: str, folder: str) -> str:
    import pooch  # only a download pays for this import

    # There is no checksum to give: GitHub does not promise stable archives. Zip's CRCs serve.
    pooch.get_logger().setLevel(logging.WARNING)
    return pooch.retrieve(address, known_hash=None, path=folder)


def _unpack(archive: str, folder: Path) -> None:
    """Keep the treebank's own files and its licence, and leave the subfolders of raw material."""
    with ZipFile(archive) as members, replacing(folder) as draft:
        draft.mkdir()
        for member in map(PurePosixPath, members.namelist()):
            if len(member.parts) == 2 and member.suffix in (".conllu", ".txt", ".md"):
                (draft / member.name).write_bytes(members.read(str(member)))
        if not any(draft.glob("*.conllu")):
            raise BadZipFile("the archive holds no CoNLL-U file")
