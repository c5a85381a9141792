"""Rounds of annotation, simulated: python experiments/annotation/simulate.py TREEBANK_FOLDER

In each round a parser chooses sentences from the training set, either those that it is least sure
of or at random. Their gold trees stand in for an annotator's corrections, and it is trained anew.
The table goes to standard output.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np

from arclab.annotation import least_sure
from arclab.data import Sentence, overlap
from arclab.data.treebanks import UniversalDependencies
from arclab.decoders import Eisner1
from arclab.evaluation import score
from arclab.learners import Mira
from arclab.scorers import Linear
from arclab.training import train

SEEDS = (1, 2, 3)
WORDS = (1500, 2500, 3500, 5000, 7000)  # annotated by the end of each round
FOR_EPOCHS = 30  # the dev sentences that choose the epoch and calibrate; the others are scored
SYSTEM = {"decoder": Eisner1(), "scorer": Linear(bits=18), "learner": Mira(epochs=4)}


def rounds(
    pool: Sequence[Sentence], dev: Sequence[Sentence], seed: int, is_random: bool
) -> Iterator[tuple[int, int, int, float]]:
    """After each round: the sentences and words read, the words changed, and LAS."""
    gold = {sentence.first_line: sentence for sentence in pool}
    shuffled = random.Random(seed).sample(pool, len(pool))
    # With an example of every label from the start, each round's model has the same shape.
    by_length = sorted(shuffled, key=len, reverse=True)
    examples = {label: s.first_line for s in by_length for label in s.labels}
    done, changed = [gold[line] for line in sorted({*examples.values()})], 0
    done += up_to([s for s in shuffled if s not in done], WORDS[0] - sum(map(len, done)))
    for goal in (*WORDS[1:], None):
        parser, _ = train(done, dev[:FOR_EPOCHS], **SYSTEM, seed=seed)
        words, held_out = sum(map(len, done)), dev[FOR_EPOCHS:]
        yield len(done), words, changed, score(held_out, parser.parse(held_out, threads=1)).las
        if goal is None:
            return
        left = [
            s
            for s, old in zip(shuffled, overlap.among(shuffled, parser.seen), strict=True)
            if not old
        ]
        if is_random:
            parsed = parser.parse(up_to(left, goal - words), threads=1)
        else:
            parsed = up_to(least_sure(parser, left, len(left) // 2, threads=1), goal - words)
        for tree in parsed:
            done.append(gold[tree.first_line])
            changed += sum(a != b for a, b in zip(tree.words, done[-1].words, strict=True))


def up_to(sentences: Sequence[Sentence], words: int) -> list[Sentence]:
    """The first sentences, with at most so many words."""
    totals = takewhile(lambda total: total <= words, accumulate(map(len, sentences)))
    return [sentence for sentence, _ in zip(sentences, totals, strict=False)]


def saving(chosen: np.ndarray, at_random: np.ndarray, cost: int) -> float:
    """The share of a cost, after the first round, saved on the way to the LAS that both reach."""
    goal = min(chosen[:, -1].max(), at_random[:, -1].max())
    ours, theirs = (
        np.interp(goal, np.maximum.accumulate(curve[:, -1]), curve[:, cost]) - curve[0, cost]
        for curve in (chosen, at_random)
    )
    return 1 - ours / theirs


def main(folder: Path) -> None:
    data = UniversalDependencies(folder.name, root=str(folder.parent)).load()
    chosen, at_random = (
        np.array([[*rounds(data.train, data.dev, seed, is_random)] for seed in SEEDS])
        for is_random in (False, True)
    )
    print(f"# Least sure against random choice: {folder.name}\n")
    print(f"Means of {len(SEEDS)} seeds, with the standard deviation of LAS on dev.\n")
    print("| choice | sentences | words read | words changed | LAS |\n|---|--:|--:|--:|--:|")
    for name, runs in (("least sure", chosen), ("random", at_random)):
        for mean, sd in zip(runs.mean(0), runs[..., -1].std(0, ddof=1), strict=True):
            counts = " | ".join(f"{count:,.0f}" for count in mean[:-1])
            print(f"| {name} | {counts} | {mean[-1]:.2f} ± {sd:.2f} |")
    print("\nSaved after the first round, on the way to the highest LAS that both choices reach:\n")
    print("| | mean | each seed |\n|---|--:|--:|")
    for cost, name in ((1, "words read"), (2, "words changed")):
        each = [saving(*pair, cost) for pair in zip(chosen, at_random, strict=True)]
        print(f"| {name} | {np.mean(each):.0%} | {', '.join(f'{x:.0%}' for x in each)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
