import random
from dataclasses import replace
from pathlib import Path

import pytest

import arclab
from arclab.cli import main
from arclab.data import read, read_text, write
from arclab.data.trees import check_tree, nonprojective_arcs
from arclab.decoders import Eisner1
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.learners import Mira
from arclab.scorers import Linear
from arclab.training import train

STORED = Path(__file__).parents[1] / "released"
EVERY_MODEL = [
    pytest.param(path, id=path.name, marks=[] if path.name == "joint" else pytest.mark.slow)
    for path in sorted(STORED.iterdir())
]


def with_some(sentence, rng, share):
    """Each word keeps its head, and then its label, with this probability."""
    heads = [head if rng.random() < share else "_" for head in sentence.heads]
    labels = [label if rng.random() < share else "_" for label in sentence.labels]
    return sentence.with_tree(heads, labels)


def with_any_tree(sentence, rng):
    order, heads = rng.sample(range(1, len(sentence) + 1), len(sentence)), [0] * len(sentence)
    for done, word in enumerate(order[1:], 1):
        heads[word - 1] = rng.choice(order[:done])
    return sentence.with_tree(heads, ["mine"] * len(sentence))


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_any_heads_are_kept_and_the_rest_makes_a_tree(sample, model):
    check_keeping(arclab.load(model), sample)


@pytest.mark.slow
def test_a_pseudo_projective_model_keeps_them_too(sample):
    components = {"decoder": Eisner1(), "scorer": Linear(), "learner": Mira(epochs=3)}
    check_keeping(train(sample.train, sample.dev, **components, pseudo_projective=True)[0], sample)


def check_keeping(parser, sample):
    rng = random.Random(0)
    trees = [*sample.train[:60], *(with_any_tree(s, rng) for s in sample.train)]
    given = [with_some(tree, rng, rng.choice([0.2, 0.5, 0.8, 1])) for tree in trees]
    for sentence, parsed in zip(given, parser.parse(given, keep_heads=True), strict=True):
        check_tree(parsed)
        for old, new in zip(sentence.words, parsed.words, strict=True):
            assert old.head in ("_", new.head)
            if "_" in (old.head, old.deprel):
                assert new.deprel not in ("_", "mine")
                assert (new.head == "0") == (new.deprel == "root")
            else:
                assert new.deprel == old.deprel
            assert new._replace(head=old.head, deprel=old.deprel) == old

    bare = [with_some(s, rng, 0) for s in sample.dev]
    assert parser.parse(bare, keep_heads=True) == parser.parse(bare)
    half = parser.parse([with_some(s, rng, 0.5) for s in sample.dev], keep_heads=True)
    assert score(sample.dev, half).uas > score(sample.dev, parser.parse(bare)).uas


@pytest.mark.slow
def test_the_completions_are_the_best_trees_that_have_the_heads(sample):
    parser, rng = arclab.load(STORED / "joint"), random.Random(0)
    short = [replace(s, words=s.words[:4], other_lines=[]) for s in sample.dev]
    lists = parser.k_best(short, 64)  # all the trees that four words can have
    for trees in lists:
        given = with_some(rng.choice(trees), rng, 0.4)
        expected = [
            tree.heads
            for tree in trees
            if all(a in (-1, b) for a, b in zip(given.given_heads, tree.heads, strict=True))
        ]
        assert [t.heads for t in parser.k_best([given], 64, keep_heads=True)[0]] == expected


@pytest.mark.slow
def test_the_command_keeps_crossing_arcs_with_k_best_and_confidence(sample):
    crossing = next(s for s in sample.train if any(nonprojective_arcs(s.heads)))
    write([crossing, with_some(crossing, random.Random(0), 0.5)], "in")
    options = ["--keep-heads", "--k-best", "4", "--confidence", "-o", "out"]
    assert main(["parse", str(STORED / "eisner3"), "in", *options]) == 0
    whole, *completions = read("out")
    assert (whole.heads, whole.labels) == (crossing.heads, crossing.labels)
    assert all("HeadProb=1.0000" in word.misc for word in whole.words)
    assert completions[0].comment("rank") == "1"
    assert len({tuple(tree.heads) for tree in completions}) == len(completions) > 1


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ("_ 3 2", "line 3: words 2 and 3 head each other"),
        ("_ 2 _", "line 3: word 2 is its own head"),
        ("0 _ 0", "line 4: the sentence has 2 roots; a model trained with decoder.single_root"),
        ("_ _ 4", "line 4: head 4 in a sentence of 3 words"),
        ("? _ _", r"line 2: HEAD is '\?'"),
    ],
)
def test_contradictory_heads_are_refused_with_their_line(heads, message):
    lines = [f"{i}\ta\ta\tX\tX\tA=b\t{head}\t_\t_\t_\n" for i, head in enumerate(heads.split(), 1)]
    sentences = read_text("".join(["# a comment\n", *lines]), "mine.conllu")
    with pytest.raises(ArclabError, match=f"mine.conllu, {message}"):
        arclab.load(STORED / "joint").parse(sentences, keep_heads=True)
