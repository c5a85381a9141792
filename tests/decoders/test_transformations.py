"""A distribution as a pytree: under JAX's transformations, and at sizes past enumeration."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arclab import decoders
from arclab.decoders import Cky, Eisner1, Eisner2, Mh4, Mst, Scores, distribution, laplacian
from arclab.errors import ArclabError

LENGTHS = np.int32([[5, 3, 0], [4, 1, 5]])
both_methods = pytest.mark.parametrize("vectorised", [False, True])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def everything(trees):
    def objective(trees):
        return trees.entropy().sum()

    gradient = jax.grad(objective, allow_int=True)(trees).tables.parts
    return trees.best(), gradient


@pytest.mark.slow
@both_methods
def test_jit_vmap_and_any_batch_axes_give_the_same(vectorised):
    trees = distribution(Eisner1(), normal(2, 3, 6, 6), LENGTHS, vectorised=vectorised)
    traced = jax.jit(jax.vmap(jax.vmap(everything))).trace(trees)
    assert "callback" not in str(traced.jaxpr)
    mapped = traced.lower().compile()(trees)
    for one, other in zip(*map(jax.tree.leaves, [mapped, everything(trees)]), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


@pytest.mark.slow
def test_samples_can_be_scored_and_keys_mapped():
    trees = distribution(Mst(), normal(2, 3, 6, 6), LENGTHS)
    samples = jax.vmap(lambda key: trees.sample(key, 4))(jax.random.split(jax.random.PRNGKey(0)))
    assert samples.shape == (2, 4, 2, 3, 6)
    assert (samples[0] != samples[1]).any()
    log_prob = trees.score(samples) - trees.log_partition()
    np.testing.assert_allclose(trees.log_prob(samples), log_prob, atol=1e-5)


@pytest.mark.slow
def test_the_functions_are_differentiable_with_64_bits_and_to_second_order():
    arc, trees = normal(5, 5).astype(float), lambda arc: distribution(Eisner1(), arc, 4)
    with jax.enable_x64(True):
        through_marginals = jax.grad(lambda a: decoders.marginals(Eisner1(), a, 4).arc[0, 2])(arc)
        twice = jax.grad(lambda a: jax.grad(lambda a: trees(a).log_partition())(a)[0, 2])(arc)
        of_best = jax.grad(lambda a: decoders.k_best(Eisner1(), a, 4, 1).scores[0])(arc)
        change = 1e-2 * (np.arange(25) == 2).reshape(5, 5)
        more, less = (trees(arc + c).marginals()["arc"] for c in (change, -change))
        assert (of_best.argmax(0)[1:] == trees(arc).best()[1:]).all()
    assert through_marginals.dtype == np.float64
    for gradient in (through_marginals, twice):
        np.testing.assert_allclose(np.float32(gradient), (more - less) / 2e-2, atol=1e-4)


@pytest.mark.slow
@both_methods
def test_a_gradient_needs_memory_of_the_order_of_the_chart(vectorised):
    def log_partition(arc):
        return distribution(Eisner1(), arc, len(arc) - 1, vectorised=vectorised).log_partition()

    compiled = jax.jit(jax.grad(log_partition)).lower(normal(600, 600)).compile()
    chart = 5 * 600**2 * 4  # one number for each way would be 60 times as much
    assert compiled.memory_analysis().temp_size_in_bytes < 20 * chart


@pytest.mark.slow
@pytest.mark.parametrize("decoder", [Cky(), Mh4(), Mst()], ids=repr)
def test_both_methods_find_the_same_best_tree(decoder):
    size = 9 if decoder == Cky() else 20
    arc, length = normal(size, size), jnp.int32(size - 2)
    trees = [jax.jit(decoder.best)(Scores(length, arc, vectorised=v)) for v in (False, True)]
    assert trees[0][1] >= 0
    np.testing.assert_array_equal(*trees)


@pytest.mark.slow
def test_both_methods_agree_on_a_sentence_with_more_than_one_block_of_ways():
    arc, key = normal(80, 80), jax.random.key(0)
    one, other = (distribution(Eisner1(), arc, 79, vectorised=v) for v in (False, True))
    np.testing.assert_array_equal(one.sample(key, 2), other.sample(key, 2))


@pytest.mark.slow
@pytest.mark.parametrize("single_root", [True, False])
def test_inverting_the_laplacian_is_right_wherever_it_says_so(single_root):
    scales, lengths = np.float32([0, 1, 1, 2, 3, 5, 8, 30]), np.int32([40, 40, 17, *[38] * 5])
    arc = normal(8, 41, 41) * scales[:, None, None]
    table, log_z, is_accurate = jax.jit(laplacian.marginals, static_argnums=1)(
        Scores(lengths, arc), single_root
    )
    assert is_accurate.tolist()[:4] == [True] * 4
    assert not is_accurate.all()
    right = decoders.marginals(Mst(single_root), arc, lengths)
    np.testing.assert_allclose(table[is_accurate], right.arc[is_accurate], atol=2e-5)
    np.testing.assert_allclose(log_z[is_accurate], right.log_partition[is_accurate], rtol=1e-6)


@pytest.mark.slow
def test_kl_is_infinite_only_where_the_other_rules_out_a_tree():
    arc, masks = normal(4, 4), np.ones((3, 4, 4), bool)
    masks[1:, :, 2] = np.arange(4) == 1  # then no tree has the arc from 2 to 1
    masks[2, 2, 1] = False

    def kl(arc, p, q):
        first, second = (distribution(Mst(), arc, 3, allowed=masks[i]) for i in (p, q))
        return first.kl(second)

    assert kl(arc, 1, 2) == pytest.approx(0, abs=1e-5)
    assert 0 < kl(arc, 1, 0) < np.inf
    value, gradient = jax.value_and_grad(kl)(arc, 0, 1)
    assert (value, np.isfinite(gradient).all()) == (np.inf, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda trees: distribution(Cky(), normal(4, 4), 3), "no distribution over trees"),
        (lambda trees: trees.marginals("sibling"), "choose from arc"),
        (lambda trees: trees.log_prob([0, 1]), r"should end in \(4,\)"),
        (lambda trees: trees.kl(distribution(Eisner2(), normal(4, 4), 3)), "same decoder"),
        (lambda trees: trees.kl(distribution(Eisner1(), normal(4, 4), 2)), "same lengths"),
        (lambda trees: trees.sample(jax.random.key(0), 0), "1 or more"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(call, message):
    with pytest.raises(ArclabError, match=message):
        call(distribution(Eisner1(), normal(4, 4), 3))
