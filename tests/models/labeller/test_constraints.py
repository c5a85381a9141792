import re
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.text import of_words
from arclab.decoders import Eisner1
from arclab.learners import Mira
from arclab.models.labeller.constraints import Constraints
from arclab.scorers import Linear
from arclab.training import train
from arclab.transitions import ArcStandard


def tree(text):
    """From `tag:head:label` for each word."""
    tags, heads, labels = zip(*(word.split(":") for word in text.split()), strict=True)
    return of_words(tags).with_columns(upos=tags).with_tree(heads, labels)


TRAIN = [
    tree("N:2:who V:0:top N:2:what A:2:how"),
    tree("A:3:how A:3:how V:0:top D:5:which N:3:what"),
] * 200
LABELS = Labels.seen_in(TRAIN)


def relabelled(text, preferences, fixed=None):
    """Each word prefers the labels in the order given, the first by so many points."""
    corpus = Corpus.of([tree(text)]).with_targets(())
    table = np.where(LABELS.allowed[np.sign(corpus.heads)], -9.0, -np.inf)
    for row, (lead, *labels) in zip(table, preferences, strict=True):
        row[LABELS.numbers(labels)] = [lead, 0][: len(labels)]
    constraints = Constraints.learnt(Corpus.of(TRAIN), LABELS, has_tags=True)
    given = LABELS.numbers(fixed or "_" * len(table))
    return list(LABELS.spelt(constraints.obeyed(corpus, table.argmax(1), lambda _: table, given)))


def test_any_scheme_teaches_what_a_head_takes_once_and_what_a_tag_allows():
    wishes = [(1, "top"), (3, "what", "how"), (1, "what", "how")]
    assert relabelled("V:0:_ Z:1:_ Z:1:_", wishes)[1:].count("what") == 1
    wishes = [(1, "how"), (1, "how"), (1, "top")]
    assert relabelled("A:3:_ A:3:_ V:0:_", wishes) == ["how", "how", "top"]
    assert relabelled("A:2:_ V:0:_", [(5, "who", "how"), (1, "top")]) == ["how", "top"]
    assert relabelled("unseen:2:_ V:0:_", [(5, "who", "how"), (1, "top")]) == ["who", "top"]


def test_given_labels_stay_and_the_others_give_way():
    wishes, text = [(9, "who", "how"), (1, "who", "how"), (1, "top")], "Z:3:_ Z:3:_ V:0:_"
    assert relabelled(text, wishes, ["_", "who", "_"])[1:] == ["who", "top"]
    assert relabelled(text, wishes, ["_", "who", "_"])[0] != "who"
    assert relabelled(text, wishes, ["who", "who", "_"]) == ["who", "who", "top"]


@pytest.mark.parametrize("seed", range(30))
def test_the_search_finds_the_best_labelling_of_all(seed):
    rng = np.random.default_rng(seed)
    heads = np.array([0, *(rng.integers(1, word + 1) for word in range(1, 5))])
    table, siblings, parents = rng.normal(size=(5, 4)), *(rng.random((2, 4, 4)) < 0.75)
    siblings &= siblings.T
    constraints = replace(Constraints(), by_sibling=siblings, by_parent=parents)

    def siblings_fit(labels):
        pairs = [(a, b) for a, b in combinations(range(5), 2) if heads[a] == heads[b]]
        return all(siblings[labels[a], labels[b]] for a, b in pairs)

    def parents_fit(labels):
        return all(parents[labels[h - 1], labels[m]] for m, h in enumerate(heads) if h)

    allowed = list(filter(siblings_fit, product(range(4), repeat=5)))
    allowed = list(filter(parents_fit, allowed)) or allowed
    best = max(allowed, key=lambda labels: table[range(5), labels].sum(), default=table.argmax(1))
    assert constraints.best(table, heads).tolist() == list(best)


@pytest.mark.parametrize(
    "decoder", [Eisner1(), pytest.param(ArcStandard(), marks=pytest.mark.slow)]
)
def test_a_parser_gives_no_head_two_subjects_and_knows_how_sure_it_is(sample, decoder):
    parser, _ = train(sample.train, sample.dev, decoder=decoder, scorer=Linear(), learner=Mira())
    rng = np.random.default_rng(0)
    jumbled = [
        replace(
            s,
            other_lines=[],
            words=[
                s.words[j]._replace(id=str(i)) for i, j in enumerate(rng.permutation(len(s)), 1)
            ],
        )
        for s in sample.train
    ]

    def second_subjects(model):
        heads = ([w.head for w in s.words if w.deprel == "nsubj"] for s in model.parse(jumbled))
        return sum(len(some) - len(set(some)) for some in heads)

    *before, last = parser.stages
    free = replace(parser, stages=(*before, replace(last, constraints=Constraints())))
    assert second_subjects(free) > 0 == second_subjects(parser)

    words = [
        word for sentence in parser.parse(sample.dev, confidence=True) for word in sentence.words
    ]
    gold = [word for sentence in sample.dev for word in sentence.words]
    head, label = np.array([re.findall(r"Prob=([\d.]+)", word.misc) for word in words], float).T
    right = np.array(
        [(a.head == b.head, a.deprel == b.deprel) for a, b in zip(words, gold, strict=True)]
    )
    assert head.mean() == pytest.approx(right[:, 0].mean(), abs=0.02)
    assert label[right[:, 0]].mean() == pytest.approx(right[right[:, 0], 1].mean(), abs=0.02)
    assert (head * label)[right.all(1)].mean() > (head * label)[~right.all(1)].mean() + 0.1

    lists = parser.k_best(sample.dev, 4)
    assert [trees[0].words for trees in lists] == [s.words for s in parser.parse(sample.dev)]
    assert all(len({tuple(tree.heads) for tree in trees}) == len(trees) <= 4 for trees in lists)
    assert max(map(len, lists)) > 1
