"""The choice of one head, against scoring every tree that moving the word can give."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax

from arclab.annotation.heads import HeadChoice
from arclab.annotation.judges import with_heads
from arclab.data.trees import find_cycle
from arclab.decoders import Mst
from arclab.models.graph.linear import TemplateParts
from arclab.models.graph.parser import GraphParser
from arclab.scorers import Linear

CROSSING, TEMPERATURE = 0.7, 2.0
TREES = [[2, 0, 2, 2, 4, 2, 2], [4, 7, 1, 0, 2, 4, 4], [3, 3, 7, 3, 3, 7, 0], [0], [2, 0]]


def crossed(heads, m):
    i, j = sorted([m, heads[m - 1]])
    others = (sorted(arc) for arc in enumerate(heads, 1))
    return sum(a < i < b < j or i < a < j < b for a, b in others)


def siblings(heads):
    for m, h in enumerate(heads, 1):
        between = [s for s in range(min(h, m) + 1, max(h, m)) if heads[s - 1] == h]
        yield h, min(between, key=lambda s: abs(s - m), default=h), m


def test_a_head_has_its_share_among_the_trees_that_differ_only_there(sample):
    source = next(s for s in sample.train if len(s) >= 7)
    sentences = [
        replace(source, words=source.words[: len(heads)]).with_tree(heads, ["dep"] * len(heads))
        for heads in TREES
    ]
    scorer = Linear(bits=12, extra={"arc": ["h.form m.form"], "sibling": ["h.form s.form m.form"]})
    wanted = [scorer.templates([part])[-1] for part in ("arc", "sibling")]
    parts = TemplateParts(scorer.features(wanted, {"form"}))
    weights = np.random.default_rng(0).normal(size=1 << 12).astype(np.float32)
    parser = GraphParser(parts, Mst(), temperature=np.float32(TEMPERATURE)).having(weights)
    stage, corpus = HeadChoice.of(parser, CROSSING), with_heads(sentences)
    found = iter(zip(*stage.choices(corpus), strict=True))

    hashes = np.pad(corpus.hashes(stage.attributes), ((1, 2), (0, 0)))
    for sentence, heads in zip(sentences, TREES, strict=True):
        attributes = np.where(np.arange(10)[:, None] <= len(heads), hashes[:10], 0)
        attributes[0] = 1
        example = stage.words(corpus)._replace(length=len(heads), attributes=attributes, heads=None)
        features = parts.sentence(jax.tree.map(jnp.asarray, example))

        def score(tree, m, features=features):
            arcs = sum(features.score(weights, "arc", h, w) for w, h in enumerate(tree, 1))
            pairs = sum(features.score(weights, "sibling", *part) for part in siblings(tree))
            return (arcs + pairs) / TEMPERATURE - CROSSING * crossed(tree, m) ** 0.5

        for m, own in enumerate(sentence.heads, 1):
            trees = {h: [*heads[: m - 1], h, *heads[m:]] for h in range(len(heads) + 1)}
            trees = {h: t for h, t in trees.items() if not find_cycle(t) and t.count(0) == 1}
            log_p = dict(
                zip(trees, log_softmax([score(t, m) for t in trees.values()]), strict=True)
            )
            annotated, rival, of_rival = next(found)
            assert annotated == pytest.approx(log_p.pop(own), abs=1e-4)
            assert of_rival == pytest.approx(max(log_p.values(), default=-np.inf), abs=1e-4)
            assert not log_p or log_p[rival] == pytest.approx(of_rival, abs=1e-4)
