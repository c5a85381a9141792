import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arclab.encoders.transformer import TunedLayers, piece_batch, word_vectors

LAYERS = (1, 3)
apply = eqx.filter_jit(TunedLayers.__call__)


@pytest.fixture(scope="module")
def text(sentences):
    """Its last sentence needs several windows."""
    return [*sentences[:3], [], [word for sentence in sentences for word in sentence][:70]]


@pytest.fixture(scope="module")
def top(checkpoint):
    return TunedLayers.pretrained(checkpoint, LAYERS, 2)


@pytest.fixture(scope="module")
def batch(checkpoint, text):
    return piece_batch(checkpoint, LAYERS, 2, text, 200, "float32")


@pytest.mark.parametrize("tuned_layers", [2, 3])
def test_before_tuning_it_gives_the_frozen_vectors(checkpoint, text, tuned_layers):
    expected = word_vectors(checkpoint, LAYERS, text, precision="float32")
    top = TunedLayers.pretrained(checkpoint, LAYERS, tuned_layers)
    batch = piece_batch(checkpoint, LAYERS, tuned_layers, text, 200, "float32")
    vectors = np.asarray(apply(top, batch, None, "float32"))
    assert np.allclose(vectors[: len(expected)], expected, atol=4e-3)
    assert vectors.shape == (200, 32)
    assert not vectors[len(expected) :].any()


def test_tuned_layers_parse_as_they_train(checkpoint, text, top, batch):
    changed = jax.tree.map(lambda weight: np.asarray(weight) * 1.1, top)
    frozen = word_vectors(checkpoint, LAYERS, text, True, "float32")
    vectors = word_vectors(checkpoint, LAYERS, text, True, "float32", tuned=changed)
    assert np.allclose(vectors, apply(changed, batch, None, "float32")[: len(vectors)], atol=6e-3)
    assert not np.allclose(vectors, frozen, atol=0.1)


def test_gradients_match_finite_differences_under_dropout(top, batch):
    random, key = np.random.default_rng(0), jax.random.key(0)
    target = random.normal(size=(200, 32)).astype(np.float32)
    direction = jax.tree.map(lambda x: random.normal(0, 1e-3, x.shape).astype(np.float32), top)

    @eqx.filter_jit
    @eqx.filter_value_and_grad
    def loss(top, key, precision):
        return jnp.vdot(top(batch, key, precision), target)

    def flat(tree):
        return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])

    value, gradient = loss(top, key, "float32")
    ahead, behind = (
        loss(jax.tree.map(move, top, direction), key, "float32")[0]
        for move in (np.add, np.subtract)
    )
    assert flat(gradient) @ flat(direction) == pytest.approx(float(ahead - behind) / 2, rel=0.02)
    assert loss(top, jax.random.key(1), "float32")[0] != value
    narrow = flat(loss(top, key, "bfloat16")[1])
    assert narrow.dtype == np.float32
    assert np.linalg.norm(narrow - flat(gradient)) < 0.02 * np.linalg.norm(narrow)


def test_a_blank_has_the_same_structure_and_shapes(checkpoint, top):
    blank = eqx.filter_eval_shape(lambda: TunedLayers.blank(checkpoint.config, LAYERS, 2))
    assert blank == jax.eval_shape(lambda: top)


def test_minibatches_come_in_few_shapes(checkpoint):
    batches = (piece_batch(checkpoint, LAYERS, 3, [["a"] * 62] * n, 1024) for n in range(17))
    assert {len(batch.windows) for batch in batches} == {1, 2, 3, 4, 6, 8, 12, 16}
