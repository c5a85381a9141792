"""A tagger for UPOS, XPOS and FEATS together: a pruned sequence model (Müller et al. 2013)."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from conllu.parser import parse_dict_value
from jax import Array, lax
from jaxtyping import Float, Int, UInt32

from arclab._support.loops import arg_max, at, maximum, put, tabulate, total
from arclab.data.batches import Example
from arclab.data.corpus import Corpus
from arclab.decoders.counts import PartCounts
from arclab.learners.online import Outcome, Weights
from arclab.learners.sparse import Differences
from arclab.models.features import hashed
from arclab.models.tagger import lexicon
from arclab.models.tagger.tagset import TagSet
from arclab.pipeline.stage import Stage
from arclab.scorers.linear.features import row_scores
from arclab.scorers.linear.hashing import look_up, scramble

KEPT = 8  # tags of each word, among which Viterbi chooses
# A feature's value sets how fast it learns: a word's own spelling says more than its neighbours.
WHOLE, CONTEXT, PAIR = 1.5, 0.5, 0.3
PRUNING = 0.5  # how much a mistake in a word's best tag, before Viterbi, counts in training
_OWN = lexicon.WHOLE.count(",") + 1  # where each group of a word's features starts
_CONTEXT = _OWN + lexicon.OWN.count(",") + 1
_AGREEMENTS = (("Case",), ("Number",), ("Gender",), ("VerbForm", "PronType"))


class MorphologicalTagger(Stage):
    """Predicts UPOS, XPOS and FEATS wherever they are `_`.

    A treebank has hundreds of full tags, too many for Viterbi. So each word keeps the few that
    score best on their own. A feature has a weight for each part of a tag, side by side.
    """

    tagset: TagSet

    name = "morphological_tagger"
    keys = ("tagset",)

    def __call__(self, corpus: Corpus) -> Corpus:
        return self.tagset.filled(corpus, self.each(self.best, self.words(corpus), corpus))

    @property
    def reads(self) -> set[str]:
        return {"tag_features"}

    @property
    def writes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.tagset.columns)

    @property
    def settings(self) -> dict[str, Any]:
        return {"tags": "all"}

    def initial(self, key: Array) -> Weights:
        return jnp.zeros((1 << lexicon.BITS) + len(self.tagset.tags) + len(self.tagset.parts))

    def best(self, example: Example) -> Int[Array, " n"]:
        """The numbers of a sentence's best tags."""
        return self._viterbi(*self._candidates(example, augment=0), example.length)

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """See `LinearModel`. The one rival adds up the best sequence and each word's best tag."""
        kept, scores = self._candidates(example, augment)
        gold, length, words = example.tags, example.length, jnp.arange(example.size)
        found, alone = self._viterbi(kept, scores, length), kept[:, 0]

        def pairs(tags: Array) -> Int[Array, "n 2"]:
            tags = jnp.where((words == 0) | (words > length), len(self.tagset.tags), tags)
            return jnp.stack([tags[:-1], tags[1:]], 1)

        def differing(table: Array) -> PartCounts:
            """The words' own tags or parts, where gold has one that a rival lacks or vice versa."""
            right, wrong, pruned = (look_up(table, tags)[1:] for tags in (gold, found, alone))
            amounts = [
                _lacking(right, wrong) + PRUNING * _lacking(right, pruned),
                -_lacking(wrong, right),
                -PRUNING * _lacking(pruned, right),
            ]
            return _nonzero(jnp.hstack([right, wrong, pruned]), jnp.hstack(amounts), length)

        def features(kind: str, first: Array, second: Array) -> tuple[Array, Array]:
            if kind == "pair":
                return (indices := self._pair(first, second)), jnp.full(len(indices), PAIR)
            own = at(example.tag_features, first) + jnp.uint32(second)
            if kind == "tag":
                return own[:_OWN], jnp.full(_OWN, WHOLE)
            return own[_OWN:], jnp.where(jnp.arange(_OWN, len(own)) < _CONTEXT, 1, CONTEXT)

        def loss(m: Array) -> Array:
            right = at(gold, m)
            return self._loss(right, at(found, m)) + PRUNING * self._loss(right, at(alone, m))

        counts = {
            "tag": differing(jnp.arange(1, len(self.tagset.tags) + 1)[:, None]),
            "part": differing(jnp.int32(self.tagset.members)),
            "pair": PartCounts.between(pairs(gold), pairs(found), length + 1),
        }
        return Differences.of(lambda _: counts, features, 1), total(loss, 1, length + 1)[None]

    def _candidates(
        self, example: Example, augment: float
    ) -> tuple[Int[Array, "n kept"], Float[Array, "n kept"]]:
        """Each word's best tags on its own, best first, and their scores."""
        count, width = len(self.tagset.tags), len(self.tagset.parts) + 1
        members = jnp.asarray(self.tagset.members.T)

        def take_best(scores: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            tag, score = arg_max(lambda t: at(scores, t), 0, count)
            return put(scores, tag, value=-jnp.inf), (tag, score)

        def of_word(m: Array) -> tuple[Array, Array]:
            whole, own, context = jnp.split(at(example.tag_features, m), [_OWN, _CONTEXT])
            parts = row_scores(self.weights, own, width)
            parts = put(parts + CONTEXT * row_scores(self.weights, context, width), 0, value=0)
            scores = WHOLE * row_scores(self.weights, whole + 1, count)
            scores = lax.fori_loop(
                0, len(members), lambda i, s: s + look_up(parts, at(members, i)), scores
            )
            if augment:
                scores += augment * self._loss(at(example.tags, m), jnp.arange(count))
            return lax.scan(take_best, scores, length=min(KEPT, count))[1]

        tags, scores = tabulate(of_word, example.length + 1, example.size)
        return put(tags, 0, value=jnp.full(tags.shape[1], count)), scores

    def _viterbi(self, tags: Array, own: Array, length: Array) -> Int[Array, " n"]:
        """The best path through the candidates. One more tag stands before and after them."""
        kept = tags.shape[1]

        def before(best: Array, m: Array, s: Array, tag: Array) -> Array:
            pair = look_up(self.weights, self._pair(at(tags, m, s), tag))
            return at(best, m, s) + PAIR * pair.sum()

        def extend(i: Array, best: Array) -> Array:
            # best[m, t] = max_s best[m - 1, s] + pair(s, t) + own(m, t)
            m, t = i // kept, i % kept
            score = maximum(lambda s: before(best, m - 1, s, at(tags, m, t)), 0, kept)
            return put(best, m, t, value=score + at(own, m, t))

        def choose(done: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            (chosen, after), m = state, length - done
            tag = at(tags, m, arg_max(lambda s: before(best, m, s, after), 0, kept)[0])
            return put(chosen, m, value=tag), tag

        best = lax.fori_loop(kept, (length + 1) * kept, extend, jnp.zeros(own.shape))
        return lax.fori_loop(0, length, choose, (jnp.zeros(len(own), int), at(tags, 0, 0)))[0]

    def _pair(self, first: Array, second: Array) -> UInt32[Array, " views"]:
        """The features of two tags in a row: a pair for each view of a tag."""
        views = jnp.asarray(_views(self.tagset))
        return scramble(3 * at(views, first) + at(views, second)) >> (32 - lexicon.BITS)

    def _loss(self, right: Array, found: Array) -> Array:
        """A half for a wrong tag, and another if even its UPOS is wrong."""
        upos = jnp.asarray(self.tagset.members[:, 0])
        return 0.5 * (right != found) + 0.5 * (look_up(upos, right) != look_up(upos, found))


@lru_cache(maxsize=4)
def _views(tagset: TagSet) -> UInt32[np.ndarray, "tags views"]:
    """Each tag, and then the one around a sentence, hashed whole and by what words agree in."""
    rows = []
    for tag in (*tagset.tags, "\t\t_"):
        upos, xpos, feats = tag.split("\t")
        value = defaultdict(str, parse_dict_value(feats) or {})
        views = [upos, upos + xpos[:3], tag, f"{value['Case']}{value['Number']}{value['Gender']}"]
        views += [f"{upos}{[value[key] for key in keys]}" for keys in _AGREEMENTS]
        rows.append(hashed(f"{i} {view}" for i, view in enumerate(views)))
    return np.array(rows)


def _lacking(some: Int[Array, "n parts"], others: Int[Array, "n parts"]) -> Float[Array, "n parts"]:
    """1 for each part that the same word does not have among `others`. 0 is no part."""
    is_lacking = some > 0
    for i in range(others.shape[1]):
        is_lacking &= some != others[:, i : i + 1]
    return 1.0 * is_lacking


def _nonzero(parts: Int[Array, "n parts"], amounts: Array, length: Array) -> PartCounts:
    """The (word, part) pairs whose amount is not 0."""
    width, flat, amounts = parts.shape[1], parts.ravel(), amounts.ravel()

    def keep(i: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        rows, weights, used = state
        rows = put(put(rows, used, 0, value=1 + i // width), used, 1, value=at(flat, i))
        return rows, put(weights, used, value=at(amounts, i)), used + (at(amounts, i) != 0)

    empty = jnp.zeros((len(flat), 2), int), jnp.zeros(len(flat)), jnp.int32(0)
    return PartCounts(*lax.fori_loop(0, length * width, keep, empty))
