from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from arclab.encoders.transformer import Checkpoint, cache, frozen, products, word_vectors
from arclab.encoders.transformer.pieces import Tokenizer
from arclab.errors import ArclabError

LAYERS = (1, 2)


def plain_bert(weights, pieces, first_position):
    """The hidden states of one sentence, with no packing or masks."""

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][pieces]
    x += weights["embeddings.position_embeddings.weight"][first_position:][: len(pieces)]
    states = [x := norm("embeddings", x + weights["embeddings.token_type_embeddings.weight"][0])]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        parts = (linear(f"{layer}.attention.self.{name}", x) for name in ("query", "key", "value"))
        heads = zip(*(np.hsplit(part, 2) for part in parts), strict=True)
        context = np.hstack([softmax(q @ k.T / 4, axis=1) @ v for q, k, v in heads])
        name = f"{layer}.attention.output"
        x = norm(name, x + linear(f"{name}.dense", context))
        inner = linear(f"{layer}.intermediate.dense", x)
        inner *= (1 + erf(inner / 2**0.5)) / 2
        states.append(x := norm(f"{layer}.output", x + linear(f"{layer}.output.dense", inner)))
    return np.array(states)


@pytest.mark.parametrize(("model_type", "first_position"), [("bert", 0), ("roberta", 2)])
def test_against_a_plain_implementation(make_checkpoint, sentences, model_type, first_position):
    folder = make_checkpoint(model_type=model_type, max_position_embeddings=64 + first_position)
    checkpoint, weights = Checkpoint.find(folder), load_file(folder / "model.safetensors")
    tokenizer = Tokenizer(checkpoint.tokenizer_files, checkpoint.vocabulary_size)
    moments = frozen.load(checkpoint, 2, "float32").moments
    short = [s for s in sentences if sum(len(tokenizer.pieces(word)) for word in s) <= 62]
    expected = []
    for sentence in short:
        words = [tokenizer.pieces(word) for word in sentence]
        states = plain_bert(weights, [2, *np.concatenate(words), 3], first_position)[:, 1:-1]
        mean = sum((states[n] - moments[n].means[0]) / moments[n].deviation for n in (0, 2)) / 2
        ends = np.cumsum([len(word) for word in words])[:-1]
        expected += [word.mean(0) for word in np.split(np.asarray(mean), ends)]
    assert len(short) > 10
    vectors = word_vectors(checkpoint, (0, 2), short, precision="float32")
    assert vectors.dtype == np.float16
    assert np.allclose(vectors, expected, atol=4e-3)


@pytest.mark.parametrize(("precision", "error"), [("bfloat16", 0.01), ("int8", 0.03)])
def test_narrow_types_are_close_to_float32(checkpoint, sentences, precision, error):
    exact = word_vectors(checkpoint, LAYERS, sentences, precision="float32").astype(float)
    assert (
        0 < (word_vectors(checkpoint, LAYERS, sentences, precision=precision) - exact).std() < error
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_vectors_do_not_depend_on_the_batch_or_the_thread(checkpoint, sentences, precision):
    def encode(*batch):
        return word_vectors(checkpoint, LAYERS, batch, precision=precision)

    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(encode, sentences)))
    differences = np.abs(encode(*sentences) - alone)
    assert differences.max() < 0.05  # a tie in rounding, where a CPU adds in another order
    assert differences.mean() < 1e-4


def test_no_word_is_lost(checkpoint, sentences):
    odd = ["", "\u200b", "[SEP]", "a-" * 400, "\U0001f9a9", "New York"]
    long = (odd + [word for sentence in sentences for word in sentence] * 20)[:2000]
    vectors = word_vectors(checkpoint, LAYERS, [[], long, [], odd])
    assert vectors.shape == (2006, 32)
    assert np.isfinite(vectors).all()
    assert np.abs(vectors).max(1).min() > 0
    assert word_vectors(checkpoint, LAYERS, []).shape == (0, 32)


def test_the_type_follows_the_instructions(monkeypatch):
    int8 = "int8" if jax.__version_info__ >= (0, 12) else None
    for flags, expected in [
        ((), "float32"),
        (("avx512_vnni",), int8 or "float32"),
        (("avx512_vnni", "avx512_bf16"), int8 or "bfloat16"),
    ]:
        monkeypatch.setattr(products, "_has", flags.__contains__)
        assert products.resolve("auto") == expected
    with pytest.raises(ArclabError, match="precision cannot be 'int4'"):
        products.resolve("int4")


def test_cached_sentences_are_not_encoded_again(checkpoint, sentences, monkeypatch):
    expected = word_vectors(checkpoint, LAYERS, sentences)
    assert not cache.path().exists()
    word_vectors(checkpoint, LAYERS, sentences[::2], cache=True)
    word_vectors(checkpoint, LAYERS, sentences[::-1], cache=True)
    monkeypatch.setattr(frozen, "load", None)
    assert np.allclose(word_vectors(checkpoint, LAYERS, sentences, cache=True), expected, atol=0.05)


def test_the_cache_tells_encoders_layers_and_words_apart(checkpoint, make_checkpoint):
    for arguments in [
        (checkpoint, LAYERS, [["a b", "c"]]),
        (checkpoint, LAYERS, [["a", "b c"]]),
        (checkpoint, (2,), [["a b", "c"]]),
        (Checkpoint.find(make_checkpoint(seed=1)), LAYERS, [["a b", "c"]]),
    ]:
        assert np.array_equal(word_vectors(*arguments, cache=True), word_vectors(*arguments))
