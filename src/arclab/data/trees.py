"""Properties of trees. `heads[i]` is the head of word `i + 1`, and 0 is the root."""

from collections.abc import Sequence

from arclab.data.sentence import Sentence


def check_tree(
    sentence: Sentence, *, single_root: bool = True, remedy: str = "", partial: bool = False
) -> None:
    """Refuse heads that form no tree or, if `partial`, that can be part of none.

    `remedy` names the option that allows several roots.
    """
    heads = sentence.given_heads if partial else sentence.heads
    if cycle := find_cycle([max(head, 0) for head in heads]):
        if len(cycle) == 1:
            raise sentence.error(f"word {cycle[0]} is its own head", cycle[0])
        names = f"{', '.join(map(str, cycle[:-1]))} and {cycle[-1]}"
        raise sentence.error(f"words {names} head each other in a cycle", cycle[0])
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if single_root and len(roots) > 1:
        advice = f"; {remedy} allows that" if remedy else ""
        raise sentence.error(f"the sentence has {len(roots)} roots{advice}", roots[1])


def find_cycle(heads: Sequence[int]) -> list[int]:
    """The words of one cycle, or none."""
    reached_from = [-1] + [0] * len(heads)
    for start in range(1, len(heads) + 1):
        path, word = [], start
        while not reached_from[word]:
            reached_from[word] = start
            path.append(word)
            word = heads[word - 1]
        if reached_from[word] == start:
            return sorted(path[path.index(word) :])
    return []


def nonprojective_arcs(heads: Sequence[int]) -> list[bool]:
    """For each word, whether its arc spans a word that its head does not dominate."""
    descendants = [1 << word for word in range(len(heads) + 1)]  # sets, as bits
    for word in range(1, len(heads) + 1):
        ancestor = word
        while ancestor:
            ancestor = heads[ancestor - 1]
            descendants[ancestor] |= 1 << word
    return [
        bool(((1 << max(head, word)) - (1 << min(head, word))) & ~descendants[head])
        for word, head in enumerate(heads, 1)
    ]
