"""Partly annotated trees. `given[i]` is the head of word `i + 1`, or `FREE`, and has no cycle."""

from collections.abc import Iterator, Sequence

from arclab.data.sentence import FREE


def projective_subset(given: Sequence[int]) -> list[int]:
    """Arcs that one projective tree can hold: the root's, and then the shorter of two that cross.

    Such a tree exists if no two arcs cross, and no arc spans an ancestor of its own head.
    """
    arcs = [(h, m) for m, h in enumerate(given, 1) if h != FREE]
    kept, spans = [FREE] * len(given), list[list[int]]()
    for h, m in sorted(arcs, key=lambda arc: (arc[0] != 0, abs(arc[0] - arc[1]))):
        i, j = span = sorted([h, m])
        crosses = any(a < i < b < j or i < a < j < b for a, b in spans)
        if not crosses and not any(i < word < j for word in _upwards(given, h)):
            kept[m - 1] = h
            spans.append(span)
    return kept


def imposed(given: Sequence[int], tree: Sequence[int]) -> list[int]:
    """The tree with every given arc between words, and with few other changes."""
    heads = list(tree)
    for m, h in enumerate(given, 1):
        if h in (FREE, heads[m - 1]):
            continue
        if m in (path := list(_upwards(heads, h))):
            # The arc would close a cycle. A word on it whose head is not fixed takes m's place.
            loose = [word for word in path[: path.index(m)] if given[word - 1] != heads[word - 1]]
            heads[loose[-1] - 1] = heads[m - 1]
        heads[m - 1] = h
    return heads


def _upwards(heads: Sequence[int], word: int) -> Iterator[int]:
    """The word and its ancestors, as far as they are known."""
    while word > 0:
        yield word
        word = heads[word - 1]
