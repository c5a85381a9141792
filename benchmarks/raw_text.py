"""The speed of a model that reads raw text, in CPU time, beside UDPipe 1's whole pipeline.

    taskset -c 0 python benchmarks/raw_text.py MODEL_DIR TREEBANK_DIR [--udpipe] [--eisner2 DIR]

`--udpipe` needs the package `ufal.udpipe`. Its full training takes long, so each of its parts is
trained for one iteration and for two, and the difference is scaled to its default number.
`--eisner2` is a model with that decoder and gold tags, by whose speed the segmenter's is judged.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import arclab
from arclab.data import read
from arclab.data.raw import raw_text

# Each part of UDPipe: the option for its number of iterations, and that option's default.
PARTS = {"tokenizer": ("epochs", 100), "tagger": ("iterations", 20), "parser": ("iterations", 10)}


def seconds(work: Callable[[], object], repeat: int = 1) -> float:
    return median(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))


def train_udpipe(train: Path, model: Path) -> None:
    """Print the scaled training times, and save a model with one iteration of each part."""
    from ufal.udpipe import InputFormat, Sentence, Sentences, Trainer

    reader, sentences = InputFormat.newConlluInputFormat(), Sentences()
    reader.setText(train.read_text("utf-8"))
    while reader.nextSentence(sentence := Sentence()):
        sentences.push_back(sentence)

    def run(**counts: int) -> None:
        options = [f"{PARTS[p][0]}={counts[p]}" if p in counts else "none" for p in PARTS]
        model.write_bytes(Trainer.train("morphodita_parsito", sentences, Sentences(), *options))

    one = {part: seconds(partial(run, **{part: 1})) for part in ("tokenizer", "tagger")}
    two = {part: seconds(partial(run, **{part: 2})) for part in PARTS}
    one["parser"] = seconds(partial(run, **dict.fromkeys(PARTS, 1))) - sum(one.values())
    for part, (_, count) in PARTS.items():
        scaled = one[part] + (count - 1) * (two[part] - one[part])
        print(f"UDPipe's {part}: {one[part]:.1f} s, {two[part]:.1f} s; scaled, {scaled:.0f} s")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    options.add_argument("model")
    options.add_argument("treebank", type=Path)
    options.add_argument("--udpipe", action="store_true")
    options.add_argument("--eisner2")
    args = options.parse_args()
    train, test = (next(args.treebank.glob(f"*-{name}.conllu")) for name in ("train", "test"))
    parser, gold = arclab.load(args.model), list(read(test))
    text, words = raw_text(gold), sum(map(len, gold))

    long = raw_text(list(read(train)))
    each = seconds(lambda: sum(1 for _ in parser.segmenter.sentences([long]))) / len(long)
    print(f"segmenting: {each * 1e6:.2f} s for a million characters")
    if args.eisner2:
        other = arclab.load(args.eisner2)
        each = seconds(lambda: other.parse_file(test, "/dev/null", threads=1), 5) / words
        print(f"eisner2: {each * 30_000:.2f} s for 30,000 words")

    systems = {"arclab": lambda: "".join(map(str, parser.parse(text, threads=1)))}
    if args.udpipe:
        from ufal.udpipe import Model, Pipeline

        with TemporaryDirectory() as folder:
            train_udpipe(train, path := Path(folder, "model"))
            model = Model.load(str(path))
        pipeline = Pipeline(model, "tokenize", Pipeline.DEFAULT, Pipeline.DEFAULT, "conllu")
        systems["UDPipe"] = partial(pipeline.process, text)
    for name, work in systems.items():
        print(f"{name}: {words / seconds(work, 5):,.0f} words/s")


if __name__ == "__main__":
    main()
