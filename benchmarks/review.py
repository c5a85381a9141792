"""How many planted errors `arclab review` finds: python benchmarks/review.py FILE [MODEL_DIR]

One word in a tenth of the sentences gets a random other head that keeps a tree, or a random other
label. Of n such errors, the score is the share that is in the first n rows.
"""

import random
import sys
import time
from argparse import ArgumentParser
from collections.abc import Sequence

import arclab
from arclab.annotation import review
from arclab.data import Sentence, read
from arclab.data.trees import find_cycle


def planted(treebank: Sequence[Sentence], seed: int) -> tuple[list[Sentence], dict]:
    """The treebank with errors, and each one's kind by its sentence's number and its word."""
    rng, sentences, errors = random.Random(seed), list(treebank), {}
    names = sorted({word.deprel for s in treebank for word in s.words if word.head != "0"})
    long_enough = [i for i, sentence in enumerate(treebank) if len(sentence) > 2]
    for turn, i in enumerate(rng.sample(long_enough, len(treebank) // 10)):
        old = treebank[i].heads, treebank[i].labels
        heads, labels = old
        while (heads, labels) == old or find_cycle(heads):
            heads, labels = map(list, old)
            m = rng.choice([m for m, head in enumerate(heads) if head])
            if turn % 2:
                labels[m] = rng.choice(names)
            else:
                heads[m] = rng.randint(1, len(heads))
        sentences[i] = treebank[i].with_tree(heads, labels)
        errors[i + 1, m + 1] = "label" if turn % 2 else "head"
    return sentences, errors


def main(arguments: Sequence[str]) -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("file")
    options.add_argument("model", nargs="?")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--untagged", action="store_true", help="keep only the forms and trees")
    args = options.parse_args(arguments)

    hidden = ("lemma", "upos", "xpos", "feats") * args.untagged
    treebank = [sentence.without_columns(*hidden) for sentence in read(args.file)]
    sentences, errors = planted(treebank, args.seed)
    start = time.process_time()
    suspects = review(sentences, args.model and arclab.load(args.model))
    seconds, n = time.process_time() - start, len(errors)

    found = [s for s in suspects[:n] if (s.number, s.word) in errors]
    heads = sum(errors[s.number, s.word] == "head" for s in found)
    later = sum((s.number, s.word) in errors for s in suspects[: 2 * n])
    restored = sum(
        treebank[s.number - 1].words[s.word - 1][6:8] == (str(s.head), s.deprel) for s in found
    )
    print(
        f"n = {n}; in the first n rows: {len(found) / n:.1%} ({heads} heads,"
        f" {len(found) - heads} labels), of which {restored / len(found):.1%} get the right"
        f" suggestion; in the first 2n: {later / n:.1%}; {len(suspects)} rows; {seconds:.0f} CPU s"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
