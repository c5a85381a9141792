"""What label constraints remove and cost, and how well confidence is calibrated.

python benchmarks/labels.py MODEL_DIR GOLD.conllu LANGUAGE_CODE
"""

import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import arclab
from arclab.data import read, write
from arclab.evaluation import score
from arclab.models.labeller import LabellingStage
from arclab.models.labeller.constraints import Constraints

ERROR = re.compile(r"Sent (\S+)\]: \[L\d (?!WARNING)\S+ (\S+)\]", re.IGNORECASE)


def errors(sentences, language):
    """The kinds of error that UD's validator finds, with the sentence of each."""
    with TemporaryDirectory() as folder:
        write(sentences, path := Path(folder, "parsed.conllu"))
        validator = Path(sys.executable).with_name("udvalidate")
        command = [validator, "--lang", language, "--max-err", "0", path]
        return set(ERROR.findall(subprocess.run(command, capture_output=True, text=True).stderr))


def unconstrained(parser):
    free = [
        replace(stage, constraints=Constraints()) if isinstance(stage, LabellingStage) else stage
        for stage in parser.stages
    ]
    return replace(parser, stages=tuple(free))


def seconds(parser, sentences):
    start = time.process_time()
    parser.parse(sentences, threads=1)
    return time.process_time() - start


def calibration_error(probabilities, is_right):
    """The mean gap between confidence and accuracy, in percent, over ten equal bins."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return 100 * abs(np.bincount(bins, probabilities - is_right)).sum() / len(bins)


def main(model, path, language):
    gold, parser = [s.without_columns("deps") for s in read(path)], arclab.load(model)
    systems, in_gold = (
        {"free": unconstrained(parser), "constrained": parser},
        errors(gold, language),
    )
    for name, system in systems.items():
        parsed = system.parse(gold)
        found = errors(parsed, language) - in_gold
        failing, kinds = {sentence for sentence, _ in found}, Counter(kind for _, kind in found)
        print(f"{name}: LAS {score(gold, parsed).las:.2f}, {len(failing)} of {len(gold)} fail")
        print("  ", ", ".join(f"{kind} {count}" for kind, count in kinds.most_common(8)))
    times = np.array([[seconds(system, gold) for system in systems.values()] for _ in range(5)])
    print(f"constrained takes {times[:, 1].min() / times[:, 0].min():.2f} times as long")

    words = [word for sentence in parser.parse(gold, confidence=True) for word in sentence.words]
    right = [word for sentence in gold for word in sentence.words]
    pairs = [(a.head == b.head, a.deprel == b.deprel) for a, b in zip(words, right, strict=True)]
    head, label = np.array(pairs).T
    p, q = np.array([re.findall(r"Prob=([\d.]+)", word.misc) for word in words], float).T
    cases = {"head": (p, head), "label": (q[head], label[head]), "arc": (p * q, head & label)}
    print("calibration error:", *(f"{k} {calibration_error(*v):.1f}" for k, v in cases.items()))
    for name, sure in {"HeadProb": p, "the product": p * q}.items():
        print(f"label errors with {name} above 0.9: {(sure[head & ~label] > 0.9).mean():.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
