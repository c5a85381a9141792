import doctest
import subprocess
import sys

import jax
import numpy as np
import pytest

from arclab import decoders
from arclab.decoders import Cky, Eisner1, Mst, distributions, functions, parts, reading
from arclab.errors import ArclabError


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.slow
@pytest.mark.parametrize("module", [functions, distributions, parts, reading])
def test_the_examples_in_the_docstrings(module):
    result = doctest.testmod(module)
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("decode", [decoders.eisner1, decoders.mst])
def test_a_sentence_does_not_depend_on_its_batch_or_on_jit(decode):
    arc, lengths = normal(4, 12, 12), [11, 0, 1, 6]
    heads = np.asarray(jax.jit(decode)(arc, np.array(lengths)))
    assert heads[1:3, :3].tolist() == [[-1, -1, -1], [-1, 0, -1]]
    assert (heads[3, :7] == decode(arc[3:, :7, :7], [6])[0]).all()
    assert (heads == decode(arc.astype(float).tolist(), lengths)).all()
    assert "callback" not in str(jax.make_jaxpr(decode)(arc, np.array(lengths)))


@pytest.mark.slow
def test_decoding_works_under_grad_and_vmap_and_with_64_bits():
    arc, lengths = normal(4, 12, 12), np.array([11, 0, 1, 6])
    heads = np.asarray(decoders.eisner1(arc, lengths))
    best_score = jax.grad(
        lambda arc: arc[0, decoders.eisner1(arc, lengths)[0, 1:], np.arange(1, 12)].sum()
    )
    assert (best_score(arc)[0].argmax(0)[1:] == heads[0, 1:]).all()
    assert (jax.vmap(decoders.eisner1)(arc[:, None], lengths[:, None])[:, 0] == heads).all()
    with jax.enable_x64(True):
        assert (decoders.eisner1(arc.astype(float), lengths) == heads).all()
        assert (jax.jit(decoders.eisner1)(arc.astype(float), lengths) == heads).all()


@pytest.mark.slow
def test_every_projective_decoder_agrees_on_first_order_scores():
    arc, lengths, zeros = normal(2, 20, 20), [19, 12], np.zeros((2, 20, 20, 20))
    expected = decoders.eisner1(arc, lengths).tolist()
    assert decoders.cky(arc, lengths).tolist() == expected
    assert decoders.eisner2(arc, zeros, lengths).tolist() == expected
    assert decoders.eisner2g(arc, zeros, lengths).tolist() == expected
    assert (
        decoders.eisner3(arc, zeros, zeros, np.zeros((2, *[20] * 4)), lengths).tolist() == expected
    )


@pytest.mark.slow
def test_the_non_projective_decoders_agree_with_mst_on_first_order_scores():
    arc, lengths, zeros = normal(2, 12, 12), [11, 8], np.zeros((2, 12, 12, 12))
    expected = decoders.mst(arc, lengths).tolist()
    assert decoders.dual2(arc, zeros, zeros, lengths).tolist() == expected
    grandsibling = np.zeros((2, *[12] * 4))
    assert decoders.dual3(arc, zeros, zeros, grandsibling, lengths).tolist() == expected
    crossing = np.float32(np.arange(5)[:, None] == [[[-1, 2, 3, 0, 2]]])
    assert decoders.mh4(crossing, [4]).tolist() == [[-1, 2, 3, 0, 2]]
    assert decoders.mst2(crossing, zeros[:1, :5, :5, :5], [4]).tolist() == [[-1, 2, 3, 0, 2]]


def test_under_jit_nan_and_a_length_past_the_array_give_no_tree():
    arc = normal(3, 5, 5)
    arc[1, 3, 2] = arc[2, 4, 2] = arc[2, 1, 1] = np.nan  # the last two are no arcs
    heads = np.asarray(jax.jit(decoders.eisner1)(arc, np.array([5, 3, 3])))
    assert (heads >= 0).sum(1).tolist() == [0, 0, 3]


def test_spanning_tree_sums_equal_the_laplacian_determinant():
    arc = 3 * normal(1, 40, 40)
    weights = np.exp(arc[0].astype(float)) * (1 - np.eye(40))
    laplacian = np.diag(weights[1:, 1:].sum(0)) - weights[1:, 1:]
    laplacian[0] = weights[0, 1:]
    [table], [log_partition] = decoders.marginals(Mst(), arc, [39])
    assert log_partition == pytest.approx(np.linalg.slogdet(laplacian)[1], rel=1e-5)
    np.testing.assert_allclose(
        table[0, 1:], weights[0, 1:] * np.linalg.inv(laplacian)[:, 0], atol=1e-4
    )


@pytest.mark.parametrize("decoder", [Eisner1(), Mst()], ids=repr)
def test_marginals_of_a_long_sentence_at_large_scores_pick_the_best_tree(decoder):
    arc = 1e4 * normal(1, 40, 40)
    [table], _ = decoders.marginals(decoder, arc, [39])
    [heads] = np.asarray(decoders.best(decoder, arc, [39]))
    np.testing.assert_allclose(np.asarray(table)[heads[1:], range(1, 40)], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decoders.eisner1(normal(1, 4, 4), [4]), "0 to 3 words"),
        (lambda: decoders.mst(normal(4, 4), [3]), r"should be \(1, 4, 4\)"),
        (lambda: decoders.eisner2(normal(1, 4, 4), normal(1, 4, 4), [3]), "shape of sibling"),
        (
            lambda: decoders.best(Mst(), normal(1, 4, 4), [3], stop=normal(1, 4, 4, 2)),
            "mst has arc",
        ),
        (lambda: decoders.solve(Mst(), normal(1, 4, 4), [3]), "mst gives no certificates"),
        (lambda: decoders.Dual2(iterations=0), "decoder.iterations"),
        (lambda: decoders.marginals(Cky(), normal(1, 4, 4), [3]), "choose from eisner1"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(call, message):
    with pytest.raises(ArclabError, match=message):
        call()


def test_decoders_and_parsing_import_neither_hydra_nor_mlflow():
    code = "import sys, arclab.pipeline.parser; arclab.decoders.mst; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jax" in modules
    assert not {"hydra", "mlflow"} & set(modules)
