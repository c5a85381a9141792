"""Pseudo-projective trees, by the path scheme of Nivre and Nilsson 2005.

A crossing arc is lifted from its head to an ancestor. Its label is marked, and so are the labels
on the path down to the true head, so each label has at most four forms.
"""

from arclab.data.sentence import Sentence
from arclab.data.trees import nonprojective_arcs

# No column of a file can hold a tab, so no label of a user's looks marked.
LIFTED, ON_PATH = "\t↑", "\t↓"


def lift(sentence: Sentence) -> Sentence:
    """A projective tree, with marks in its labels from which `restore` finds the original."""
    true_heads, heads = [0, *sentence.heads], [0, *sentence.heads]
    on_path = set()
    while crossing := [m for m, crosses in enumerate(nonprojective_arcs(heads[1:]), 1) if crosses]:
        for m in sorted(crossing, key=lambda m: abs(heads[m] - m)):
            on_path.add(heads[m])
            heads[m] = heads[heads[m]]
    labels = [
        label + LIFTED * (heads[m] != true_heads[m]) + ON_PATH * (m in on_path)
        for m, label in enumerate(sentence.labels, 1)
    ]
    return sentence.with_tree(heads[1:], labels)


def restore(sentence: Sentence) -> Sentence:
    """Lower each lifted word to the end of the nearest marked path, and remove the marks.

    Any marks on a tree give a tree with the same roots: a word with no path to follow stays.
    """
    if "\t" not in "".join(sentence.labels):
        return sentence
    heads, labels = [0, *sentence.heads], ["", *sentence.labels]
    on_path = {m for m, label in enumerate(labels) if ON_PATH in label}

    def path_ends(m: int) -> list[int]:
        """Where the marked paths down from the head of m end. None of them passes through m."""
        ends, reached = [], [heads[m]]
        for h in reached:
            below = [word for word in on_path if heads[word] == h and word != m]
            reached += below
            ends += [] if below else [h]
        return ends

    def crosses(h: int, m: int) -> bool:
        return nonprojective_arcs([*heads[1:m], h, *heads[m + 1 :]])[m - 1]

    for m in _top_down(heads):
        if LIFTED in labels[m] and heads[m] != 0:
            # The true arc was a crossing one, or it would not have been lifted.
            heads[m] = min(path_ends(m), key=lambda h: (not crosses(h, m), abs(h - m)))
    return sentence.with_tree(heads[1:], map(unmarked, labels[1:]))


def unmarked(label: str) -> str:
    return label.partition("\t")[0]


def _top_down(heads: list[int]) -> list[int]:
    """The words in breadth-first order."""
    children: list[list[int]] = [[] for _ in heads]
    for m, h in enumerate(heads[1:], 1):
        children[h].append(m)
    order = children[0]
    for word in order:
        order.extend(children[word])
    return order
