"""Finding a checkpoint's files, in a folder or on the Hugging Face Hub."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arclab.errors import ArclabError

CONFIG, WEIGHTS, SHARDS = "config.json", "model.safetensors", "model.safetensors.index.json"
# A tokenizer is read from the first of these sets that is complete.
TOKENIZERS = (("tokenizer.json",), ("vocab.json", "merges.txt"), ("vocab.txt",))
TOKENIZER_CONFIG = "tokenizer_config.json"

Fetch = Callable[[str], Path | None]  # a file's name -> its path, if the checkpoint has it


def in_folder(folder: Path) -> Fetch:
    """The files of a local checkpoint."""
    return lambda file: folder / file if (folder / file).is_file() else None


def on_hub(name: str, revision: str | None) -> tuple[Fetch, str]:
    """The files of a Hub repository, downloaded when asked for, and the commit they come from.

    The network is used only for what is not in Hugging Face's cache. So a branch stays at the
    commit that was first downloaded, and all the runs of a sweep get the same encoder.
    """
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache  # slow to import

    def fetch(file: str) -> Path | None:
        try:
            cached = try_to_load_from_cache(name, file, revision=revision)
            if cached is not None:  # a path, or a mark that the repository has no such file
                return Path(cached) if isinstance(cached, str) else None
            return Path(hf_hub_download(name, file, revision=revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the Hub's, the HTTP client's and the disk's share no base
            reason = (
                str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
            )
            raise ArclabError(
                f"encoder {name}: it is not a folder, and its {file} could not be downloaded "
                f"from Hugging Face: {reason}"
            ) from error

    config = fetch(CONFIG)
    if config is None:
        raise ArclabError(f"encoder {name}: it has no {CONFIG}")
    revision = config.parent.name  # the cache has a folder for each commit
    return fetch, revision


def tokenizer_files(name: str, fetch: Fetch) -> tuple[Path, ...]:
    """The files that define the tokenizer."""
    for files in TOKENIZERS:
        paths = [fetch(file) for file in files]
        if all(paths):
            if files == ("vocab.txt",):  # it does not say whether words are lowercased
                paths.append(fetch(TOKENIZER_CONFIG))
            return tuple(path for path in paths if path)
    raise ArclabError(
        f"encoder {name}: it has no tokenizer.json, vocab.txt, or vocab.json with merges.txt; "
        "`AutoTokenizer.save_pretrained` in `transformers` writes the first"
    )


def weight_files(name: str, fetch: Fetch) -> tuple[Path, ...]:
    """The safetensors file, or all its shards."""
    if whole := fetch(WEIGHTS):
        return (whole,)
    index = fetch(SHARDS)
    if index is None:
        raise ArclabError(
            f"encoder {name}: it has no {WEIGHTS}. Weights in a pickle (pytorch_model.bin) are "
            "never loaded, since one can run code; `save_pretrained` in `transformers` converts it"
        )
    shards = []
    for file in sorted(set(read_json(index).get("weight_map", {}).values())):
        shard = fetch(file) if Path(file).name == file and file.endswith(".safetensors") else None
        if shard is None:
            raise ArclabError(f"{index}: the checkpoint has no shard {file}")
        shards.append(shard)
    return tuple(shards)


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise ArclabError(f"{path}: cannot read it as a JSON object: {error}") from error
