"""Time, memory and accuracy of whole parsers through each interface, beside the peers'. Linux only.

    python benchmarks/parsers.py TREEBANKS/UD_French-Sequoia ["decoder=mst learner=crf" ...]

The peers' figures in peers.csv come from another machine. With `--turboparser PATH`, its
`basic` model is timed here too, and the other peers' times are scaled to match.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from arclab.data import read, write

COLUMNS = {
    "system": "<48",
    "dev_uas": ">8.2f",
    "dev_las": ">8.2f",
    "test_uas": ">9.2f",
    "test_las": ">9.2f",
    "train_seconds": ">14.1f",
    "cold_seconds": ">13.1f",
    "words_per_second": ">17,.0f",
    "loaded_ms": ">10.1f",
    "parse_file_s": ">13.1f",
    "parse_one_s": ">12.2f",
    "parse_cold_s": ">13.1f",
    "peak_mb": ">8.0f",
    "model_mb": ">9.1f",
}
SENTENCE_WORDS = 20  # in the single sentence that is timed
TIME_PARSING = """
import sys, timeit, arclab
parser = arclab.load(sys.argv[1])
times = timeit.repeat(lambda: parser.parse_file(sys.argv[2], "parsed"), repeat=4, number=1)
one = open("one", encoding="utf-8").read()
waits = timeit.repeat(lambda: parser.parse(one), repeat=21, number=1)
print(sorted(times[1:])[1], sorted(waits)[10])
"""


def measure(*command: object) -> tuple[float, float, str]:
    """The wall seconds, peak megabytes and output of a whole process."""
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen(list(map(str, command)), **pipes)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def split(treebank: Path, name: str) -> Path:
    return next(treebank.glob(f"*-{name}.conllu"))


def use_new_cache() -> None:
    os.environ["XDG_CACHE_HOME"] = str(Path(mkdtemp(dir=".")).absolute())


def time_arclab(treebank: Path, system: str, once: bool) -> dict:
    """Each command runs with an empty cache, and with what earlier ones have left in it."""
    folder, test = Path(mkdtemp(dir=".")), split(treebank, "test")
    write([min(read(test), key=lambda s: abs(len(s) - SENTENCE_WORDS))], "one")
    arclab, model = [sys.executable, "-m", "arclab"], folder / "model"
    run = [*arclab, "run", *system.split(), "data=ud", f"hydra.run.dir={folder}"]
    run += [f"data.treebank={treebank.name}", f"data.root='{treebank.parent}'"]
    use_new_cache()
    cold, peak, _ = measure(*run)
    row = {"system": system, "cold_seconds": cold, "peak_mb": peak}
    if not once:
        row["train_seconds"] = measure(*run)[0]
    row["parse_file_s"] = measure(*arclab, "parse", model, test, "-o", "parsed")[0]
    row["parse_one_s"] = min(measure(*arclab, "parse", model, "one")[0] for _ in range(2))
    *_, output = measure(sys.executable, "-c", TIME_PARSING, model, test)
    file_seconds, sentence_seconds = map(float, output.split()[-2:])
    metrics = json.loads((folder / "metrics.json").read_text())
    del metrics["train_seconds"]  # that is training alone, and ours is the whole process
    use_new_cache()
    return (
        metrics
        | row
        | {
            "parse_cold_s": measure(*arclab, "parse", model, "one")[0],
            "words_per_second": sum(map(len, read(test))) / file_seconds,
            "loaded_ms": 1000 * sentence_seconds,
            "model_mb": sum(path.stat().st_size for path in model.iterdir()) / 2**20,
        }
    )


def time_turboparser(treebank: Path, executable: Path) -> dict:
    for name in ("train", "test"):  # it reads CoNLL-X, and needs a fine tag
        with open(name, "w", encoding="utf-8") as file:
            for sentence in read(split(treebank, name)):
                for word in sentence.words:
                    word = word._replace(xpos=word.upos) if word.xpos == "_" else word
                    print("\t".join([*word[:8], "_", "_"]).replace(" ", "_"), file=file)
                print(file=file)
    common = [executable, "--file_model=turbo", "--logtostderr"]
    seconds, peak, _ = measure(*common, "--train", "--file_train=train", "--model_type=basic")
    *_, log = measure(
        *common, "--test", "--evaluate", "--file_test=test", "--file_prediction=parsed"
    )
    return {
        "train_seconds": seconds,
        "words_per_second": float(re.search(r"Parsing speed: ([\d.]+)", log)[1]),
        "peak_mb": peak,
        "model_mb": Path("turbo").stat().st_size / 2**20,
    }


def peers(treebank: Path, here: dict | None) -> list[dict]:
    with open(Path(__file__).with_name("peers.csv"), encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if f"UD_{row.pop('treebank')}" == treebank.name]
    rows = [{k: v if k == "system" else float(v) for k, v in row.items() if v} for row in rows]
    if not here:
        return [row | {"system": f"{row['system']} (elsewhere)"} for row in rows]
    basic = next((row for row in rows if row["system"] == "TurboParser basic"), {})
    scaled = [
        row
        | {"system": f"{row['system']} (scaled)"}
        | {key: row[key] * here[key] / basic[key] for key in here if key in row}
        for row in rows
        if row is not basic
    ]
    return [{"system": "TurboParser basic", **basic, **here}, *scaled]


def show(row: dict) -> None:
    cells = (
        format(row[key], spec) if key in row else " " * len(format(0, spec))
        for key, spec in COLUMNS.items()
    )
    print("".join(cells), flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    options.add_argument("treebank", type=lambda path: Path(path).resolve())
    decoders = [f"decoder={name}" for name in ("eisner1", "mst", "eisner2", "eisner3")]
    options.add_argument("systems", nargs="*", default=decoders, help="each a string of overrides")
    options.add_argument("--cores", type=int, default=1)
    options.add_argument("--once", action="store_true", help="train only with an empty cache")
    options.add_argument("--turboparser", type=lambda path: Path(path).resolve())
    args = options.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    print(
        "".join(format(key, spec[0] + str(len(format(0, spec)))) for key, spec in COLUMNS.items())
    )
    with TemporaryDirectory() as folder, chdir(folder):
        for system in args.systems:
            show(time_arclab(args.treebank, system, args.once))
        here = args.turboparser and time_turboparser(args.treebank, args.turboparser)
        for row in peers(args.treebank, here):
            show(row)


if __name__ == "__main__":
    main()
