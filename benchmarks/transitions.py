"""Words per CPU second of a trained transition parser on sentences in memory, beside UDPipe 1.

    taskset -c 0 python benchmarks/transitions.py MODEL_DIR FILE [--udpipe MODEL]

MODEL_DIR comes from `system=weiss`. Its network alone is the greedy parser. UDPipe needs the
package `ufal.udpipe`, and a model trained on the same treebank.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import arclab
from arclab.data import read


def udpipe(model_path: str, path: Path) -> Callable[[int], None]:
    from ufal.udpipe import InputFormat, Model, Sentence

    model, reader, sentences = Model.load(model_path), InputFormat.newConlluInputFormat(), []
    reader.setText(path.read_text("utf-8"))
    while reader.nextSentence(sentence := Sentence()):
        sentences.append(sentence)

    def parse(beam: int) -> None:
        for sentence in sentences:
            model.parse(sentence, f"beam_search={beam}")

    return parse


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    options.add_argument("model")
    options.add_argument("file", type=Path)
    options.add_argument("--udpipe")
    args = options.parse_args()
    parser, sentences = arclab.load(args.model), list(read(args.file))
    greedy, beam = (
        replace(parser, parser=parser.parser.stage.frozen),
        parser.parser.stage.decoder.beam,
    )
    systems = {
        "arclab, greedy": partial(greedy.parse, sentences),
        f"arclab, beam {beam}": partial(parser.parse, sentences),
    }
    if args.udpipe:
        peer = udpipe(args.udpipe, args.file)
        systems |= {f"UDPipe, beam {width}": partial(peer, width) for width in (1, beam)}
    for name, parse in systems.items():
        seconds = median(timeit.repeat(parse, timer=time.process_time, repeat=5, number=1))
        print(f"{name:20}{sum(map(len, sentences)) / seconds:10,.0f}", flush=True)


if __name__ == "__main__":
    main()
