from hypothesis import given
from hypothesis import strategies as st

from arclab.data import Sentence, Word
from arclab.data.lifting import LIFTED, ON_PATH, lift, restore
from arclab.data.trees import check_tree, nonprojective_arcs


def sentence(heads, labels):
    words = [Word(str(m), "w") for m in range(1, len(heads) + 1)]
    return Sentence(words, []).with_tree(heads, labels)


@st.composite
def trees(draw):
    order = [0, *draw(st.permutations(range(1, draw(st.integers(1, 9)) + 1)))]
    heads = {m: draw(st.sampled_from(order[:i])) for i, m in enumerate(order) if i}
    return [heads[m] for m in sorted(heads)]


def test_a_crossing_arc_is_lifted_and_restored():
    # A hearing is scheduled on the issue today
    labels = ["det", "nsubj:pass", "aux↑", "root", "case", "det↓", "nmod", "obl"]
    original = sentence([2, 4, 4, 0, 7, 7, 2, 4], labels)
    lifted = lift(original)
    assert lifted.heads == [2, 4, 4, 0, 7, 7, 4, 4]
    assert (lifted.labels[1], lifted.labels[6]) == ("nsubj:pass" + ON_PATH, "nmod" + LIFTED)
    assert restore(lifted) == original


@given(trees())
def test_lifting_gives_a_projective_tree_and_undoes_one_crossing_arc_exactly(heads):
    original = sentence(heads, ["dep"] * len(heads))
    lifted = lift(original)
    check_tree(lifted, single_root=heads.count(0) == 1)
    assert not any(nonprojective_arcs(lifted.heads))
    if heads.count(0) == 1 and sum(LIFTED in label for label in lifted.labels) <= 1:
        assert restore(lifted) == original


@given(trees(), st.data())
def test_any_marks_restore_to_a_tree_with_the_same_roots(heads, data):
    marks = st.sampled_from(["", LIFTED, ON_PATH, LIFTED + ON_PATH])
    restored = restore(sentence(heads, ["dep" + data.draw(marks) for _ in heads]))
    check_tree(restored, single_root=False)
    assert [h == 0 for h in restored.heads] == [h == 0 for h in heads]
    assert set(restored.labels) == {"dep"}
