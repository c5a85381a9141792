"""What partly annotated sentences teach: python benchmarks/partial.py TREEBANK_FOLDER

A tenth of the training sentences stay whole. In the others, 30% of the words keep their arc.
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from arclab.data import Sentence
from arclab.data.treebanks import UniversalDependencies
from arclab.decoders import Eisner2
from arclab.evaluation import score
from arclab.learners import Mira, Neural
from arclab.scorers import FeedForward, Linear
from arclab.training import train
from arclab.transitions import ArcStandard

WHOLE_SENTENCES, KEPT_ARCS = 0.1, 0.3
SYSTEMS = {
    "eisner2, mira": {"decoder": Eisner2(), "scorer": Linear(), "learner": Mira()},
    "arc_standard, neural": {
        "decoder": ArcStandard(),
        "scorer": FeedForward(),
        "learner": Neural(),
    },
}


def thinned(sentences: Sequence[Sentence]) -> list[Sentence]:
    rng = random.Random(0)

    def thin(sentence: Sentence) -> Sentence:
        arcs = zip(sentence.heads, sentence.labels, strict=True)
        kept = [arc if rng.random() < KEPT_ARCS else ("_", "_") for arc in arcs]
        return sentence.with_tree(*zip(*kept, strict=True))

    return [s if rng.random() < WHOLE_SENTENCES else thin(s) for s in sentences]


def main(folder: Path) -> None:
    data = UniversalDependencies(folder.name, root=str(folder.parent)).load()
    partial = thinned(data.train)
    whole = [s for s in partial if all(word.head != "_" for word in s.words)]
    print("system | training | dev UAS / LAS | test UAS / LAS")
    with TemporaryDirectory() as checkpoints:
        for system, components in SYSTEMS.items():
            for name, sentences in {"dropped": whole, "completed": partial}.items():
                parser, _ = train(sentences, data.dev, **components, checkpoints=checkpoints)
                scores = [score(gold, parser.parse(gold)) for gold in (data.dev, data.test)]
                cells = (f"{s.uas:.2f} / {s.las:.2f}" for s in scores)
                print(system, f"{len(sentences)} ({name})", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
