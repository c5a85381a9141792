"""The speed of a model that reads raw text, in CPU time, beside UDPipe 1's whole pipeline.

    taskset -c 0 python benchmarks/raw_text.py MODEL_DIR TREEBANK_DIR [--udpipe] [--eisner2 DIR]

`--udpipe` needs the package `ufal.udpipe`. Its full training takes long, so each of its parts is
trained for one iteration and for two, and the difference is scaled to its default number.
`--eisner2` is a model with that decoder and gold tags, by whose speed the segmenter's is judged.
"""

import argparse
import gc
import os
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


def seconds(work: Callable[[], object]) -> float:
    return timeit.timeit(work, gc.enable, time.process_time, number=1)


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
    gc.set_threshold(200_000)  # as the arclab command does
    train, test = (next(args.treebank.glob(f"*-{name}.conllu")) for name in ("train", "test"))
    parser, gold = arclab.load(args.model), list(read(test))
    text, words = raw_text(gold), sum(map(len, gold))

    long = raw_text(list(read(train)))
    systems = {"arclab": lambda: "".join(map(str, parser.parse(text, threads=1)))}
    systems["segmenter"] = lambda: sum(1 for _ in parser.segmenter.sentences([long]))
    if args.eisner2:
        systems["eisner2"] = partial(
            arclab.load(args.eisner2).parse_file, test, os.devnull, threads=1
        )
    if args.udpipe:
        from ufal.udpipe import Model, Pipeline

        with TemporaryDirectory() as folder:
            train_udpipe(train, path := Path(folder, "model"))
            model = Model.load(str(path))
        pipeline = Pipeline(model, "tokenize", Pipeline.DEFAULT, Pipeline.DEFAULT, "conllu")
        systems["UDPipe"] = partial(pipeline.process, text)
    rounds = [list(map(seconds, systems.values())) for _ in range(5)]  # in turn, as speed drifts
    for name, each in zip(systems, map(median, zip(*rounds, strict=True)), strict=True):
        count, unit = (len(long), "characters") if name == "segmenter" else (words, "words")
        print(f"{name}: {count / each:,.0f} {unit}/s")


if __name__ == "__main__":
    main()
