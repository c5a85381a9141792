import json
import os
import shutil
import time
from types import SimpleNamespace

import huggingface_hub.constants
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file, save_file

from arclab.encoders.transformer import Checkpoint, word_vectors
from arclab.errors import ArclabError

LAYERS = (1, 2)
COMMIT = "a" * 40


def edit_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_an_export_has_only_what_is_used_and_is_the_same_encoder(checkpoint, sentences, tmp_path):
    checkpoint.export(tmp_path / "export", LAYERS)
    copy = Checkpoint.find(tmp_path / "export")
    assert (copy.depth, checkpoint.depth) == (2, 3)
    assert not any("layer.2" in name for name in load_file(copy.weight_files[0]))
    assert copy.checksum(LAYERS) == checkpoint.checksum(LAYERS) != checkpoint.checksum((3,))
    expected = word_vectors(checkpoint, LAYERS, sentences)
    assert np.array_equal(word_vectors(copy, LAYERS, sentences), expected)


def test_shards_prefixes_and_old_names_make_no_difference(checkpoint, folder, sentences):
    tensors = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in load_file(folder / "model.safetensors").items()
    }
    (folder / "model.safetensors").unlink()
    shards = {name: f"part-{number % 2}.safetensors" for number, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({name: tensors[name] for name in shards if shards[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    sharded = Checkpoint.find(folder)
    assert sharded.checksum(LAYERS) == checkpoint.checksum(LAYERS)
    expected = word_vectors(checkpoint, LAYERS, sentences)
    assert np.array_equal(word_vectors(sharded, LAYERS, sentences), expected)

    (folder / "part-1.safetensors").unlink()
    with pytest.raises(ArclabError, match="no shard part-1"):
        Checkpoint.find(folder)


@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_half_precision_weights(checkpoint, folder, sentences, dtype):
    path = folder / "model.safetensors"
    save_file({name: value.astype(dtype) for name, value in load_file(path).items()}, path)
    half = Checkpoint.find(folder)
    assert half.checksum(LAYERS) != checkpoint.checksum(LAYERS)
    expected = word_vectors(checkpoint, LAYERS, sentences)
    assert np.allclose(word_vectors(half, LAYERS, sentences), expected, atol=0.15)


def test_the_checksum_is_remembered_but_notices_an_edit(folder, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 1 << 62)  # the files are not new
    path = folder / "model.safetensors"
    before, status = Checkpoint.find(folder).checksum((3,)), path.stat()
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "blocks", None)
        assert Checkpoint.find(folder.name).checksum((3,)) == before
    time.sleep(0.02)  # a tick of the file system's clock
    path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Checkpoint.find(folder).checksum((3,)) != before


def test_the_checksum_covers_the_config_and_the_tokenizer(folder):
    checksums = [Checkpoint.find(folder).checksum(LAYERS)]
    edit_config(folder, layer_norm_eps=1e-3)
    checksums.append(Checkpoint.find(folder).checksum(LAYERS))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    checksums.append(Checkpoint.find(folder).checksum(LAYERS))
    assert len(set(checksums)) == 3


def test_weights_that_change_while_in_use_are_refused(folder, make_checkpoint):
    checkpoint = Checkpoint.find(folder)
    shutil.copy(make_checkpoint(seed=1) / "model.safetensors", folder)
    with pytest.raises(ArclabError, match="changed or removed"):
        word_vectors(checkpoint, LAYERS, [["a"]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "gpt2"}, "model_type is 'gpt2'"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"auto_map": {"AutoModel": "their.Model"}}, "its own code"),
        ({"num_hidden_layers": 4}, "do not fit"),
        ({"intermediate_size": 48}, "do not fit"),
    ],
)
def test_unsupported_configs(folder, settings, message):
    edit_config(folder, **settings)
    with pytest.raises(ArclabError, match=message):
        Checkpoint.find(folder)


@pytest.mark.parametrize(
    ("file", "if_cut", "if_missing"),
    [
        ("config.json", "JSON", "no config.json"),
        ("vocab.txt", "cannot read the tokenizer", "no tokenizer.json"),
        ("model.safetensors", "damaged or incomplete", "pickle"),
    ],
)
def test_damaged_and_missing_files(folder, file, if_cut, if_missing):
    (folder / "pytorch_model.bin").write_bytes(b"")
    (folder / file).write_bytes((folder / file).read_bytes()[:10])
    with pytest.raises(ArclabError, match=if_cut):
        word_vectors(Checkpoint.find(folder), LAYERS, [["a"]])
    (folder / file).unlink()
    with pytest.raises(ArclabError, match=if_missing):
        Checkpoint.find(folder)


def test_layers_and_memory_are_checked(checkpoint, monkeypatch):
    assert checkpoint.default_layers == (1, 2)
    for layers, tuned in [((), 0), ((4,), 0), ((-1,), 0), ((1, 1), 0), ((2,), 3)]:
        with pytest.raises(ArclabError, match="layers cannot be"):
            checkpoint.check_memory(layers, tuned)
    free = 1500 * checkpoint.vocabulary_size + 200_000
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    checkpoint.check_memory(LAYERS)
    with pytest.raises(ArclabError, match="GB of memory"):
        checkpoint.check_memory(LAYERS, tuned_layers=2)


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The files asked of a Hub that cannot be reached."""
    asked = []

    def download(name, file, revision):
        asked.append(file)
        raise ConnectionError("no route\nand much advice")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_a_failed_download_and_a_missing_folder(downloads):
    with pytest.raises(ArclabError, match=r"some/bert: .* could not be downloaded .*: no route$"):
        Checkpoint.find("some/bert")
    with pytest.raises(ArclabError, match="no such folder"):
        Checkpoint.find("./bert")
    assert downloads == ["config.json"]


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_what_is_cached_needs_no_network(checkpoint, folder, tmp_path, downloads, revision):
    repository = tmp_path / "hub" / "models--some--bert"
    shutil.copytree(folder, repository / "snapshots" / COMMIT)
    for missing in ("tokenizer.json", "vocab.json", "merges.txt", "tokenizer_config.json"):
        (repository / ".no_exist" / COMMIT).mkdir(parents=True, exist_ok=True)
        (repository / ".no_exist" / COMMIT / missing).touch()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    found = Checkpoint.find("some/bert", revision)
    assert (found.name, found.revision, downloads) == ("some/bert", COMMIT, [])
    assert found.checksum(LAYERS) == checkpoint.checksum(LAYERS)
