"""Large inputs, each in a process of its own under a cap on its address space. Linux only.

python benchmarks/size.py sentence TREEBANK.conllu MODEL_DIR...  one long sentence among short ones
python benchmarks/size.py stream TREEBANK.conllu MODEL_DIR       ten million words
python benchmarks/size.py copies TREEBANK.conllu                 training on one copy and on ten
python benchmarks/size.py cores TREEBANK.conllu MODEL_DIR        parsing on one core and on two
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import chdir
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from arclab.data import Sentence, read, write

CAP_BYTES = 4 * 10**9
LONG_SENTENCE = 1200
TRAIN = """
import sys, time
from arclab.data import read
from arclab.decoders import Eisner2
from arclab.learners import Mira
from arclab.scorers import Linear
from arclab.training import Pruning
from arclab.training import train

parts = dict(decoder=Eisner2(), scorer=Linear(), learner=Mira(epochs=1), pruner=Pruning(epochs=1))
for _ in range(int(sys.argv[2])):
    start, sentences = time.process_time(), list(read(sys.argv[1]))
    train(sentences, sentences[:100], **parts)
print(f"{time.process_time() - start:.1f} CPU s to read and train, the last time")
"""
PARSE = """
import os, sys, timeit
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[3])])
import arclab

parser = arclab.load(sys.argv[1])
times = timeit.repeat(lambda: parser.parse_file(sys.argv[2], os.devnull), number=1, repeat=4)
print(f"{sorted(times[1:])[1]:.2f} s with the model loaded")
"""


def measure(name: str, *arguments: str) -> None:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))

    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], preexec_fn=cap)
    _, status, used = os.wait4(child.pid, 0)
    print(
        f"{name}: status {status}, {time.perf_counter() - start:.0f} s,"
        f" {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 1000:.0f} MB",
        flush=True,
    )


def parse(name: str, model: Path, sentences: Iterable[Sentence], output: str) -> None:
    write(sentences, "input")
    measure(name, "-m", "arclab", "parse", str(model), "input", "-o", output, "--threads=2")


def sentence(treebank: Path, *models: Path) -> None:
    short = list(islice(read(treebank), 100))
    words = islice(cycle(word for s in short for word in s.words), LONG_SENTENCE)
    long = Sentence([word._replace(id=str(i)) for i, word in enumerate(words, 1)], [])
    for model in models:
        parse(str(model), model, [*short[:50], long, *short[50:]], "parsed")


def stream(treebank: Path, model: Path) -> None:
    def text(words: int) -> Iterator[Sentence]:
        """Each word has a MISC of its own, so that nothing can be remembered for free."""
        numbers = count()
        for s in cycle(read(treebank)):
            yield s.with_misc("N", [str(next(numbers)) for _ in s.words])
            if (words := words - len(s)) <= 0:
                return

    for words in (500_000, 10_000_000):
        parse(f"{words:,} words", model, text(words), os.devnull)


def copies(treebank: Path) -> None:
    for number, times in ((1, 2), (10, 1)):  # the very first time fills the compilation cache
        Path("train").write_bytes(treebank.read_bytes() * number)
        measure(f"{number} copies", "-c", TRAIN, "train", str(times))


def cores(treebank: Path, model: Path) -> None:
    for number in "12":
        measure(f"{number} core(s)", "-c", PARSE, str(model), str(treebank), number)


if __name__ == "__main__":
    check = {each.__name__: each for each in (sentence, stream, copies, cores)}[sys.argv[1]]
    paths = [Path(path).absolute() for path in sys.argv[2:]]
    with TemporaryDirectory() as folder, chdir(folder):
        check(*paths)
