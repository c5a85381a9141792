"""All the trees of a short sentence, and their parts, found without any decoder."""

from functools import cache
from itertools import product

from arclab.data.trees import find_cycle, nonprojective_arcs


@cache
def all_trees(length, projective, single_root):
    return [
        heads
        for heads in product(range(length + 1), repeat=length)
        if not find_cycle(heads)
        and (heads.count(0) == 1 or not single_root or not length)
        and not (projective and any(nonprojective_arcs(heads)))
    ]


@cache
def parts_of(tree):
    heads, parts = (0, *tree), []
    for h, g in enumerate(heads):
        for side, outwards in enumerate([range(h - 1, 0, -1), range(h + 1, len(heads))]):
            t = s = h
            for m in (m for m in outwards if heads[m] == h):
                parts += [("arc", h, m), ("sibling", h, s, m), ("trisibling", h, t, s, m)]
                parts += [("grandparent", g, h, m), ("grandsibling", g, h, s, m)]
                t, s = s, m
            if (h, side) != (0, 0):
                parts.append(("stop", h, s, side))
    return parts
