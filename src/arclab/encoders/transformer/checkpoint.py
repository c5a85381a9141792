"""A pretrained checkpoint: its architecture, its weights and its identity."""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
import psutil
from jaxtyping import Float, Int
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from arclab._support.atomic import replacing
from arclab.encoders.transformer import cache, hub
from arclab.encoders.transformer.config import WORDS, Config, read_config
from arclab.errors import ArclabError, require

_GB = 1e9


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained BERT, RoBERTa or XLM-R encoder on disk. `find` makes one.

    Wherever `layers` is asked for, it numbers hidden states: 0 is the embeddings, and `depth` is
    the output of the top layer.
    """

    name: str
    revision: str | None  # the commit, if it came from Hugging Face
    config: Config
    tokenizer_files: tuple[Path, ...]
    weight_files: tuple[Path, ...]
    stamps: tuple[tuple[int, ...], ...] = field(repr=False)  # so an edited checkpoint is unequal

    @classmethod
    def find(cls, name_or_folder: str | Path, revision: str | None = None) -> Self:
        """The checkpoint in a folder, or else the one of that name on Hugging Face.

        Only the config, the tokenizer and safetensors are read: no code and no pickle.

        Args:
            name_or_folder: Such as "FacebookAI/xlm-roberta-base".
            revision: A branch, tag or commit on Hugging Face. A folder has none.
        """
        name, folder = str(name_or_folder), Path(name_or_folder).expanduser()
        if folder.is_dir():
            fetch, revision = hub.in_folder(folder.resolve()), None
        elif not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
            raise ArclabError(f"encoder {name}: there is no such folder")
        else:
            fetch, revision = hub.on_hub(name, revision)
        config = read_config(name, fetch(hub.CONFIG))  # before a gigabyte is downloaded
        tokenizer, weights = hub.tokenizer_files(name, fetch), hub.weight_files(name, fetch)
        stamps = tuple(map(_stamp, tokenizer + weights))
        checkpoint = cls(name, revision, config, tokenizer, weights, stamps)
        checkpoint._check_tensors()
        return checkpoint

    @property
    def width(self) -> int:
        """The size of a hidden state."""
        return self.config.hidden_size

    @property
    def depth(self) -> int:
        """The number of layers."""
        return self.config.num_hidden_layers

    @property
    def default_layers(self) -> tuple[int, ...]:
        """The middle layers, where syntax is strongest: 4, 6 and 8 of 12."""
        return tuple(sorted({-(-self.depth * sixths // 6) for sixths in (2, 3, 4)}))

    @property
    def vocabulary_size(self) -> int:
        """The number of pieces that have an embedding."""
        return self._tensors[WORDS][2][0]

    def check_layers(self, layers: tuple[int, ...], tuned_layers: int = 0) -> None:
        """Refuse layers that the checkpoint lacks."""
        valid = len(set(layers)) == len(layers) > 0 and set(layers) <= set(range(self.depth + 1))
        require(valid, "layers", list(layers), f"give distinct ones from 0 to {self.depth}")
        top = max(layers)
        require(0 <= tuned_layers <= top, "tuned_layers", tuned_layers, f"only {top} are used")

    def check_memory(self, layers: tuple[int, ...], tuned_layers: int = 0) -> None:
        """Refuse to start what the memory that is free cannot hold."""
        self.check_layers(layers, tuned_layers)
        layer = self.width * (4 * self.width + 2 * self.config.intermediate_size)
        # A tuned weight has its gradient, Adam's two moments, the best epoch's copy, activations
        # and temporaries. A piece of the vocabulary costs the tokenizer about 1.5 kB.
        weights = 4 * layer * (max(layers) + 8 * tuned_layers)
        needed, free = weights + 1500 * self.vocabulary_size, _free_memory()
        if needed > free:
            raise ArclabError(
                f"encoder {self.name}: it needs about {needed / _GB:.1f} GB of memory, and "
                f"{free / _GB:.1f} GB is free; use or tune fewer layers, or a smaller encoder"
            )

    def checksum(self, layers: tuple[int, ...]) -> str:
        """A SHA-256 of all that these layers' vectors depend on, however the files are divided."""
        self.check_layers(layers)
        return _checksum(self, max(layers))

    def export(self, folder: Path, layers: tuple[int, ...]) -> None:
        """Write a checkpoint with only what these layers need, and the same checksum for them."""
        self.check_layers(layers)
        config = self.config.model_copy(update={"num_hidden_layers": max(layers)})
        with replacing(Path(folder)) as draft:
            draft.mkdir()
            (draft / hub.CONFIG).write_text(config.model_dump_json(indent=2))
            for path in self.tokenizer_files:
                shutil.copyfile(path, draft / path.name)
            tensors = {name: self._stored(name) for name in config.shapes(max(layers))}
            try:
                save_file(tensors, draft / hub.WEIGHTS)
            except SafetensorError as error:
                raise OSError(str(error)) from error
            shutil.copymode(draft / hub.CONFIG, draft / hub.WEIGHTS)  # it is written as private

    def tensor(self, name: str) -> Float[np.ndarray, "..."]:
        """A tensor in float32, by its name in `Config.shapes`."""
        return self._stored(name).astype(np.float32, copy=False)

    def embeddings(self, pieces: Int[np.ndarray, "*n"]) -> Float[np.ndarray, "*n width"]:
        """Rows of the embedding matrix. Most of it is never needed, so it stays on disk."""
        path, stored, _ = self._tensors[WORDS]
        distinct, places = np.unique(pieces, return_inverse=True)
        with self._open(path) as file:
            matrix = file.get_slice(stored)
            return np.array([matrix[piece] for piece in distinct.tolist()], np.float32)[places]

    def blocks(self, name: str) -> Iterator[np.ndarray]:
        """A tensor as it is stored, a few megabytes at a time."""
        path, stored, (rows, *_) = self._tensors[name]
        for start in range(0, rows, 1 << 13):
            with self._open(path) as file:
                yield file.get_slice(stored)[start : min(start + (1 << 13), rows)]

    def _stored(self, name: str) -> np.ndarray:
        path, stored, _ = self._tensors[name]
        with self._open(path) as file:
            return file.get_tensor(stored)

    def _open(self, path: Path) -> Any:
        """A file is opened for each reading, since closing it gives its mapped pages back."""
        stamp = self.stamps[len(self.tokenizer_files) + self.weight_files.index(path)]
        if not path.exists() or _stamp(path)[:2] != stamp[:2]:
            raise ArclabError(f"{path}: it was changed or removed while it was in use")
        return safe_open(path, "numpy")

    @cached_property
    def _tensors(self) -> dict[str, tuple[Path, str, list[int]]]:
        """Each floating-point tensor's file, name there, and shape."""
        tensors = {}
        for path in self.weight_files:
            try:
                with safe_open(path, "numpy") as file:
                    for stored in file.offset_keys():
                        name = re.sub(r"^.*?\b(?=embeddings\.|encoder\.layer\.)", "", stored)
                        name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
                        tensor = file.get_slice(stored)
                        if tensor.get_dtype() in ("F64", "F32", "F16", "BF16"):
                            tensors[name] = path, stored, tensor.get_shape()
            except (OSError, SafetensorError) as error:
                raise ArclabError(f"{path}: it is damaged or incomplete: {error}") from error
        return tensors

    def _check_tensors(self) -> None:
        for name, shape in self.config.shapes(self.depth).items():
            found = tuple(self._tensors[name][2]) if name in self._tensors else ()
            if shape not in (found, (-1, *found[1:])):
                raise ArclabError(
                    f"encoder {self.name}: its weights do not fit its {hub.CONFIG}: there is no "
                    f"floating-point {name} of shape {shape}"
                )


def _stamp(path: Path) -> tuple[int, ...]:
    """What any edit changes. A program can put back the time of modification, but not ctime."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns


@lru_cache
def _checksum(checkpoint: Checkpoint, depth: int) -> str:
    """Hashing a gigabyte takes seconds, so it is done again only if a file's stamp has changed."""
    config = checkpoint.config.model_dump(exclude={"num_hidden_layers"})
    files = list(map(str, checkpoint.tokenizer_files + checkpoint.weight_files))
    key = cache.key_of("checksum", config, depth, files, checkpoint.stamps)
    if known := cache.read([key]):
        return known[key].hex()
    # An edit within one tick of the file system's clock would leave the stamp as it is.
    is_settled = all(time.time_ns() - stamp[-1] > 2e9 for stamp in checkpoint.stamps)
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for path in checkpoint.tokenizer_files:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))  # as Git on Windows leaves it
    for name in sorted(checkpoint.config.shapes(depth)):
        for block in checkpoint.blocks(name):
            digest.update(np.ascontiguousarray(block, "<f4").data)
    if is_settled:
        cache.write({key: digest.digest()})
    return digest.hexdigest()


def _free_memory() -> int:
    """On the accelerator, if there is one; and within the limit of a container."""
    free = [psutil.virtual_memory().available]
    if statistics := jax.local_devices()[0].memory_stats():
        free.append(statistics["bytes_limit"] - statistics["bytes_in_use"])
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        free.append(int(text) - psutil.Process().memory_info().rss)
    return min(free)
