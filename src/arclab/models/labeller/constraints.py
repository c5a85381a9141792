"""Labels that fit together: what the training data never does, and the best labelling without it.

No scheme is built in. A combination is ruled out if training lacks it, although it had many
chances to occur.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from jaxtyping import Bool, Float, Int

from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.lifting import unmarked
from arclab.evaluation import base_relation

CHANCES = 5.0  # the times that two labels should have been siblings by chance
CLOSED = 100  # a relation, tag or side seen so often goes only with what it was seen with
ONCE = 20  # a label seen so often, and never twice under a head, is taken at most once
LEAF = 0.2  # a relation whose words have fewer children than this, on average, marks leaves
MOST_STEPS = 500  # of the exact search in one sentence; then it goes on greedily
Table = Float[np.ndarray, "words labels"]
_NONE = partial(np.ones, (0, 0), bool)


@dataclass(frozen=True)
class Constraints:
    """Which labels may occur where. By default there are none.

    Compiled code never reads them, so they do not tell two stages apart.

    Args:
        tags: The UPOS tags of training. Any other tag allows all labels.
        by_tag: The labels that a word with each tag may have.
        by_side: Those that a word may have before its head, and after it.
        by_parent: Those that a word may have under a head with each label.
        by_sibling: Those that it may have if its head has another child with each label.
    """

    tags: tuple[str, ...] = field(default=(), compare=False)
    by_tag: Bool[np.ndarray, "tags+1 labels"] = field(default_factory=_NONE, compare=False)
    by_side: Bool[np.ndarray, "2 labels"] = field(default_factory=_NONE, compare=False)
    by_parent: Bool[np.ndarray, "labels labels"] = field(default_factory=_NONE, compare=False)
    by_sibling: Bool[np.ndarray, "labels labels"] = field(default_factory=_NONE, compare=False)

    keys = ("tags", "by_tag", "by_side", "by_parent", "by_sibling")

    @classmethod
    def learnt(cls, train: Corpus, labels: Labels, has_tags: bool) -> "Constraints":
        """The constraints that all these trees obey. Without `has_tags`, none concerns tags."""
        gold = train.with_targets(labels.names)
        # Subtypes share their relation's evidence, except as siblings: nsubj:outer may join nsubj.
        relation = _numbered([base_relation(unmarked(name)) for name in labels.names])
        own, parents = relation[gold.labels], gold.parents
        tags, tag = np.unique(gold.column("upos"), return_inverse=True)
        is_known = (tags != "_") & has_tags
        has_head = parents >= 0
        pairs = own[parents][has_head], own[has_head]

        children = _children(gold, gold.labels, len(relation))
        children = children[children.any(1)].astype(np.float32)
        each, together = children.sum(0), children.T @ children - np.diag(children.sum(0))
        is_rare = np.outer(each, each) / max(len(children), 1) < CHANCES
        np.fill_diagonal(is_rare, each < ONCE)
        # If a head takes one obj at most, then an obj:lvc, however rare, counts as that one.
        is_single = np.isin(relation, relation[(together.diagonal() == 0) & (each >= ONCE)])
        are_kin = is_single & (relation[:, None] == relation)
        is_rare &= ~are_kin
        together[are_kin & (together == 1) & (np.minimum.outer(each, each) >= ONCE)] = 0  # a slip
        count, sides = relation.max() + 1, _sides(gold)
        by_tag = _allowed(_seen(tag, own, len(tags), count))[is_known]
        by_side = _allowed(_seen(sides, own, 2, count))
        # Only the relations of function words limit their children's: others go with too many.
        under, each_relation = _seen(*pairs, count, count), np.bincount(own, minlength=count)
        is_leaf = (each_relation >= CLOSED) & (under.sum(1) < LEAF * each_relation)
        by_parent = (under > 0) | ~(is_leaf[:, None] & (each_relation > 0))
        return cls(
            tuple(tags[is_known]),
            np.vstack([by_tag, np.ones(count, bool)])[:, relation],
            by_side[:, relation],
            by_parent[np.ix_(relation, relation)],
            (together > 0) | is_rare,
        )

    def obeyed(
        self,
        corpus: Corpus,
        labels: Int[np.ndarray, " words"],
        scores: Callable[[Bool[np.ndarray, " sentences"]], Table],
        fixed: Int[np.ndarray, " words"],
    ) -> Int[np.ndarray, " words"]:
        """The best labels that obey the constraints, as far as any do.

        Args:
            corpus: The trees.
            labels: Their best labels without constraints.
            scores: Gives all the labels' scores in some of the sentences.
            fixed: The label that the user has given each word, or -1.
        """
        labels = np.where(fixed >= 0, fixed, labels)
        if not self.by_side.size:
            return labels
        number = {tag: i for i, tag in enumerate(self.tags)}
        tag = [number.get(word.upos, -1) for s in corpus.sentences for word in s.words]
        fits = self.by_tag[tag] & self.by_side[_sides(corpus)]
        words, parents = np.arange(len(labels)), corpus.parents
        others = _children(corpus, labels, len(self.by_sibling))[parents]
        others[words, labels] -= 1
        is_bad = ~fits[words, labels] | (others.astype(bool) & ~self.by_sibling[labels]).any(1) & (
            parents >= 0
        )
        is_bad |= ~self.by_parent[labels[parents], labels] & (parents >= 0)
        if not (is_broken := np.logical_or.reduceat(is_bad, corpus.starts)).any():
            return labels

        chosen = np.repeat(is_broken, corpus.lengths)
        # A label counts only if its arc is right, so of two that clash the longer arc gives way.
        table = scores(is_broken) / np.sqrt(abs(parents - words))[chosen, None]
        given = fixed[chosen, None]
        allowed = fits[chosen] & (table > -np.inf)
        table = np.where(allowed | ~allowed.any(1, keepdims=True), table, -np.inf)
        table = np.where(given < 0, table, np.where(given == np.arange(table.shape[1]), 0, -np.inf))
        ends, heads = np.cumsum(corpus.lengths[is_broken])[:-1], corpus.heads[chosen]
        found = map(self.best, np.split(table, ends), np.split(heads, ends))
        labels[chosen] = np.concatenate(list(found))
        return labels

    def best(self, table: Table, heads: Int[np.ndarray, " words"]) -> Int[np.ndarray, " words"]:
        """One sentence's best labelling. If none obeys all, then one whose siblings fit will do."""
        for by_parent in (self.by_parent, np.ones_like(self.by_parent)):
            if (labels := replace(self, by_parent=by_parent)._search(table, heads)) is not None:
                return labels
        return table.argmax(1)

    def _search(self, table: Table, heads: Int[np.ndarray, " words"]) -> np.ndarray | None:
        """The best labelling that obeys the constraints, by branch and bound.

        Each word takes its best label. If two of them clash, one of the two must give its label
        up, and both ways are tried, the cheaper first.
        """
        parents = heads - 1
        are_siblings = np.triu((parents[:, None] == parents) & (parents >= 0), 1).nonzero()
        children = np.flatnonzero(parents >= 0)

        def clashes(labels: np.ndarray) -> Iterator[tuple[int, int]]:
            for (a, b), fits in (
                (are_siblings, self.by_sibling),
                ((parents[children], children), self.by_parent),
            ):
                is_clash = ~fits[labels[a], labels[b]]
                yield from zip(a[is_clash].tolist(), b[is_clash].tolist(), strict=True)

        first, order = table.argmax(1), itertools.count(1)
        queue: list[tuple[float, int, np.ndarray, dict[int, np.ndarray]]] = [(0, 0, first, {})]
        is_free = (table > -np.inf).sum(1) > 1
        while queue:
            loss, step, labels, rows = heapq.heappop(queue)
            clash = next((pair for pair in clashes(labels) if is_free[list(pair)].any()), None)
            if clash is None:
                return labels
            queue = queue if step < MOST_STEPS else []
            for word in clash:
                row = rows.get(word, table[word]).copy()
                before, row[labels[word]] = row[labels[word]], -np.inf
                if row.max() > -np.inf:
                    changed = labels.copy()
                    changed[word] = row.argmax()
                    branch = loss + before - row.max(), next(order), changed, rows | {word: row}
                    heapq.heappush(queue, branch)
        return None


def _seen(
    contexts: Int[np.ndarray, " n"], relations: Int[np.ndarray, " n"], *shape: int
) -> Int[np.ndarray, "contexts relations"]:
    counts = np.zeros(shape, int)
    np.add.at(counts, (contexts, relations), 1)
    return counts


def _allowed(seen: Int[np.ndarray, "contexts relations"]) -> Bool[np.ndarray, "contexts relations"]:
    """The pairs that were seen, and those of which both are rare or one was never seen."""
    contexts, relations = seen.sum(1, keepdims=True), seen.sum(0)
    return (seen > 0) | (np.maximum(contexts, relations) < CLOSED) | (contexts * relations == 0)


def _numbered(names: Sequence[str]) -> Int[np.ndarray, " names"]:
    return np.unique(names, return_inverse=True)[1]


def _sides(corpus: Corpus) -> Int[np.ndarray, " words"]:
    """0 for a word before its head, and 1 for a word after it."""
    return (corpus.parents < np.arange(len(corpus.heads))).astype(int)


def _children(corpus: Corpus, labels: np.ndarray, count: int) -> Int[np.ndarray, "words labels"]:
    """How many children each word has with each label."""
    parents = corpus.parents
    cells = (parents * count + labels)[parents >= 0]
    return np.bincount(cells, minlength=len(labels) * count).astype(np.int16).reshape(-1, count)
