"""One suite for every exact decoder: each operation and gradient against a list of all trees."""

from dataclasses import dataclass
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import binom

from arclab import decoders
from arclab.decoders import Eisner1, Eisner2, Eisner2g, Eisner2sg, Eisner3, ExactChartDecoder, Mst
from arclab.decoders.grammar import IMPOSSIBLE, Grammar, Way, Ways, item_kinds
from arclab.decoders.parts import LEFT, PARTS, RIGHT

from .enumeration import all_trees, parts_of

SIZE, K, SAMPLES = 6, 6, 100
# For each sentence: its length, the scale of its scores, and the share of arcs that are allowed.
SENTENCES = [(5, 1, 1), (4, 0, 1), (4, 1, 0.7), (5, 1, 0.6), (5, 6, 0.8), (4, 300, 1), (3, 1, 0)]
SENTENCES += [(2, 1, 1), (1, 1, 1), (0, 1, 1)]
LENGTHS, SCALES, DENSITIES = map(np.array, zip(*SENTENCES, strict=True))
LENGTHS = LENGTHS.astype(np.int32)


@dataclass(frozen=True)
class Textbook(ExactChartDecoder):
    """A user's grammar. Half of its ways are spare, so that they outnumber the positions."""

    def grammar(self, scores):
        *incomplete, left, right = item_kinds(LEFT, RIGHT, LEFT, RIGHT, size=scores.size)

        def attach(h, m):
            i, j = jnp.minimum(h, m), jnp.maximum(h, m)

            def way(choice):
                first = jnp.where(choice % 2, right(i, choice // 2), IMPOSSIBLE)
                return Way(first, left(j, choice // 2 + 1), {"arc": (h, m)})

            return Ways(way, 2 * i, 2 * jnp.where(self.single_root & (h == 0), 1, j))

        rules = dict.fromkeys(incomplete, attach) | {
            left: lambda h, e: Ways(lambda m: Way(incomplete[0](h, m), left(m, e)), e, h),
            right: lambda h, e: Ways(lambda m: Way(incomplete[1](h, m), right(m, e)), h + 1, e + 1),
        }
        return Grammar(right(0, scores.length), rules)


@cache
def random_tables(kinds, seed):
    """With NaN for the padding."""
    random, tables = np.random.default_rng(seed), {}
    for kind in kinds:
        rows = [scale * random.normal(size=PARTS[kind].shape(SIZE)) for scale in SCALES]
        for row, length in zip(rows, LENGTHS, strict=True):
            row[length + 1 :] = row[:, length + 1 :] = np.nan
        tables[kind] = np.float32(rows)
    return tables


ALLOWED = np.random.default_rng(0).random((len(LENGTHS), SIZE, SIZE)) < DENSITIES[:, None, None]


class Listed:
    """The allowed trees of one sentence, with their scores."""

    def __init__(self, decoder, tables, i):
        self.i, self.length, self.kinds = i, LENGTHS[i], decoder.parts
        every = all_trees(self.length, decoder.projective, decoder.single_root)
        self.trees = [t for t in every if ALLOWED[i, t, range(1, self.length + 1)].all()]
        self.scores = self.totals(tables)
        self.log_z = logsumexp([-np.inf, *self.scores])
        self.log_p = self.scores - self.log_z
        self.p = np.exp(self.log_p)

    def parts(self, tree):
        return [(kind, tuple(at)) for kind, *at in parts_of(tree) if kind in self.kinds]

    def totals(self, tables):
        return np.array(
            [sum(float(tables[k][self.i][at]) for k, at in self.parts(t)) for t in self.trees]
        )

    def counts(self, weights):
        """The sum of the trees' part counts, by weight. So the chain rule, from trees to parts."""
        tables = {kind: np.zeros(PARTS[kind].shape(SIZE)) for kind in self.kinds}
        for tree, weight in zip(self.trees, weights, strict=True):
            for kind, at in self.parts(tree):
                tables[kind][at] += weight
        return tables

    def covariance(self, values):
        return self.counts(self.p * (values - self.p @ values))

    def number(self, heads):
        assert {heads[0], *heads[self.length + 1 :]} == {-1}
        return self.trees.index(tuple(heads[1 : self.length + 1]))


def agree(found, expected, tolerance=2e-5):
    """For an array or a dict of arrays over the batch, and what each sentence should have."""
    for i, right in enumerate(expected):
        for mine, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(right), strict=True):
            atol = tolerance * max(SCALES[i], 1)
            np.testing.assert_allclose(np.asarray(mine)[i], theirs, 1e-5, atol, equal_nan=False)


def with_gradient(function, *tables):
    values, pull_back = jax.vjp(function, *tables)
    return values, *pull_back(jax.tree.map(np.ones_like, values))


class Suite:
    """A subclass names a `decoder`, and says whether it is `vectorised`."""

    vectorised = False

    @property
    def tables(self):
        return random_tables(self.decoder.parts, 1)

    def trees(self, tables, lengths=LENGTHS):
        options = {"lengths": lengths, "allowed": ALLOWED, "vectorised": self.vectorised}
        return decoders.distribution(self.decoder, **tables, **options)

    def listed(self, tables=None):
        return [Listed(self.decoder, tables or self.tables, i) for i in range(len(LENGTHS))]

    def test_log_partition_and_marginals(self):
        log_z, gradient = with_gradient(lambda t: self.trees(t).log_partition(), self.tables)
        marginals = [s.counts(s.p) for s in self.listed()]
        agree(log_z, [s.log_z for s in self.listed()])
        agree(gradient, marginals)
        agree(self.trees(self.tables).marginals(), marginals)
        assert not np.asarray(gradient["arc"])[~ALLOWED].any()

    def test_the_gradient_through_marginals(self):
        weights = jax.tree.map(np.cos, random_tables(self.decoder.parts, 2))
        [gradient] = jax.vjp(lambda t: self.trees(t).marginals(), self.tables)[1](weights)
        agree(gradient, [s.covariance(s.totals(weights)) for s in self.listed()])
        assert not np.asarray(gradient["arc"])[~ALLOWED].any()

    def test_entropy(self):
        entropy, gradient = with_gradient(lambda t: self.trees(t).entropy(), self.tables)
        for value in (entropy, self.trees(self.tables).entropy()):  # alone, it is found otherwise
            agree(value, [-s.p @ s.log_p for s in self.listed()])
        agree(gradient, [s.covariance(-s.log_p) for s in self.listed()])

    def test_cross_entropy_and_kl(self):
        others = random_tables(self.decoder.parts, 2)
        pairs = list(zip(self.listed(), self.listed(others), strict=True))
        for method, own in [
            (decoders.Distribution.cross_entropy, 0),
            (decoders.Distribution.kl, 1),
        ]:
            value, in_p, in_q = with_gradient(
                lambda p, q, method=method: method(self.trees(p), self.trees(q)),
                self.tables,
                others,
            )
            agree(value, [p.p @ (own * p.log_p - q.log_p) for p, q in pairs], 1e-4)
            agree(in_p, [p.covariance(own * p.log_p - q.log_p) for p, q in pairs], 1e-4)
            agree(in_q, [p.counts(q.p - p.p) for p, q in pairs])

    @pytest.mark.parametrize("known", [[1, 2, 3, 4, 5], [2], []])
    def test_log_prob(self, known):
        heads, values, gradients = np.full((len(LENGTHS), SIZE), -1), [], []
        for s in self.listed():
            words = [m - 1 for m in known if m <= s.length]
            tree = np.array(s.trees[len(s.trees) // 2] if s.trees else range(s.length), int)
            heads[s.i, 1:][words] = tree[words]
            fits = [np.array_equal(np.take(other, words), tree[words]) for other in s.trees]
            log_p = np.where(fits, s.log_p, -np.inf)
            values.append(logsumexp([-np.inf, *log_p]))
            gradients.append(s.counts(softmax(log_p) - s.p if s.trees else []))
        log_prob, gradient = with_gradient(lambda t: self.trees(t).log_prob(heads), self.tables)
        agree(log_prob, values)
        agree(gradient, gradients)

    def test_best_and_minimum_risk(self):
        trees = self.trees(self.tables)
        found = np.asarray(trees.best()).tolist(), np.asarray(trees.minimum_risk()).tolist()
        for s, best, safest in zip(self.listed(), *found, strict=True):
            if not s.trees:
                assert set(best + safest) == {-1}
                continue
            marginals = s.counts(s.p)["arc"]
            right = [marginals[tree, range(1, s.length + 1)].sum() for tree in s.trees]
            assert s.scores[s.number(best)] == pytest.approx(s.scores.max())
            assert right[s.number(safest)] == pytest.approx(max(right), abs=1e-4)

    def test_k_best(self):
        def k_best(tables):
            return self.trees(tables).k_best(K)[::-1]

        scores, pull_back, heads = jax.vjp(k_best, self.tables, has_aux=True)
        weights, values, gradients = np.float32(range(1, K + 1)), [], []
        for s, found in zip(self.listed(), np.asarray(heads).tolist(), strict=True):
            numbers = [s.number(tree) for tree in found[: len(s.trees)]]
            assert len(set(numbers)) == len(numbers)
            assert found[len(numbers) :] == [[-1] * SIZE] * (K - len(numbers))
            values.append(np.sort([*s.scores, *[-np.inf] * K])[::-1][:K])
            assert s.scores[numbers] == pytest.approx(values[-1][: len(numbers)], abs=1e-4)
            gradients.append(s.counts(np.bincount(numbers, weights[: len(numbers)], len(s.trees))))
        agree(scores, values)
        agree(pull_back(np.tile(weights, (len(LENGTHS), 1)))[0], gradients)

    def test_the_frequencies_of_samples(self):
        trees = self.trees(self.tables)
        samples = np.concatenate([trees.sample(jax.random.key(i), SAMPLES) for i in range(15)])
        for s in self.listed():
            if not s.trees:
                assert (samples[:, s.i] == -1).all()
                continue
            kinds, counts = np.unique(samples[:, s.i], axis=0, return_counts=True)
            seen = np.bincount([s.number(tree) for tree in kinds.tolist()], counts, len(s.trees))
            arcs = s.counts(seen)["arc"], s.counts(s.p)["arc"]
            for count, p in [(seen, s.p), arcs]:
                low, high = binom.interval(1 - 1e-6, len(samples), np.minimum(p, 1))
                assert ((low <= count) & (count <= high)).all()

    def test_nan_and_a_length_past_the_array_give_no_result(self):
        kind, lengths = self.decoder.parts[-1], np.int32([5, SIZE, -1, *LENGTHS[3:]])
        tables = self.tables | {kind: self.tables[kind].copy()}
        tables[kind][0][
            next(at for k, at in self.listed()[0].parts((0, 1, 2, 3, 4)) if k == kind)
        ] = np.nan
        operations = [
            lambda trees: trees.marginals()["arc"],
            lambda trees: trees.entropy(),
            lambda trees: trees.k_best(K).scores,
            lambda trees: trees.best(),
            lambda trees: trees.minimum_risk(),
            lambda trees: trees.sample(jax.random.key(0), SAMPLES)[0],
        ]
        for operation in operations:
            with pytest.raises(ValueError, match=r"NaN or plus infinity, for the result at \[0"):
                operation(self.trees(tables))
        # Under a transformation the values cannot be seen. These programs are already compiled.
        unseen = jax.tree.map(lambda a: lengths if a is LENGTHS else a, self.trees(tables))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(decoders.tables, "is_concrete", lambda _: False)
            for operation in operations:
                found, sound = np.asarray(operation(unseen)), operation(self.trees(self.tables))
                assert (np.isnan(found[:3]) if found.dtype.kind == "f" else found[:3] == -1).all()
                np.testing.assert_array_equal(found[3:], np.asarray(sound)[3:])


class TestEisner2(Suite):
    decoder = Eisner2()


class TestMst(Suite):
    decoder = Mst()


@pytest.mark.slow
class TestEisner1(Suite):
    decoder = Eisner1(single_root=False)


@pytest.mark.slow
class TestEisner2g(Suite):
    decoder = Eisner2g(single_root=False)


@pytest.mark.slow
class TestEisner3(Suite):
    decoder = Eisner3()


@pytest.mark.slow
class TestMstWithManyRoots(Suite):
    decoder = Mst(single_root=False)


@pytest.mark.slow
class TestTextbook(Suite):
    decoder = Textbook()


@pytest.mark.slow
class TestEisner2sg(Suite):
    decoder = Eisner2sg()


@pytest.mark.slow
class TestVectorisedEisner3(Suite):
    decoder, vectorised = Eisner3(), True


@pytest.mark.slow
class TestVectorisedMst(Suite):
    decoder, vectorised = Mst(), True


@pytest.mark.slow
class TestVectorisedTextbook(Suite):
    decoder, vectorised = Textbook(single_root=False), True
