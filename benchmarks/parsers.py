"""Time, memory and accuracy of whole parsers on one core, beside the peers'. Linux only.

    python benchmarks/parsers.py TREEBANKS/UD_French-Sequoia [--turboparser PATH]

The peers' figures in peers.csv come from another machine. Given a TurboParser executable, its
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
from tempfile import TemporaryDirectory

from arclab.data import read

COLUMNS = {
    "system": "<30",
    "dev_uas": ">8.2f",
    "dev_las": ">8.2f",
    "test_uas": ">9.2f",
    "test_las": ">9.2f",
    "train_seconds": ">14.1f",
    "cold_seconds": ">13.1f",
    "words_per_second": ">17,.0f",
    "peak_mb": ">8.0f",
    "model_mb": ">9.1f",
}
TIME_PARSING = """
import sys, timeit, arclab
parser = arclab.load(sys.argv[1])
times = timeit.repeat(lambda: parser.parse_file(sys.argv[2], "parsed"), repeat=5, number=1)
print(sorted(times)[2])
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


def time_arclab(treebank: Path, decoder: str) -> dict:
    """Run twice: with an empty cache, and with what the first run left in it."""
    os.environ["XDG_CACHE_HOME"] = str(Path(f"cache-{decoder}").absolute())
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    run = [sys.executable, "-m", "arclab", "run", f"decoder={decoder}", "data=ud"]
    run += [f"data.treebank={treebank.name}", f"data.root='{treebank.parent}'"]
    cold, cold_peak, _ = measure(*run, f"hydra.run.dir=cold-{decoder}")
    warm, peak, _ = measure(*run, f"hydra.run.dir={decoder}")
    test = split(treebank, "test")
    parsing = float(
        measure(sys.executable, "-c", TIME_PARSING, f"{decoder}/model", test)[2].split()[-1]
    )
    return json.loads(Path(decoder, "metrics.json").read_text()) | {
        "system": f"arclab {decoder}",
        "train_seconds": warm,
        "cold_seconds": cold,
        "words_per_second": sum(map(len, read(test))) / parsing,
        "peak_mb": max(peak, cold_peak),
        "model_mb": sum(path.stat().st_size for path in Path(decoder, "model").iterdir()) / 2**20,
    }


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
    options.add_argument("--decoders", nargs="*", default=["eisner1", "mst", "eisner2", "eisner3"])
    options.add_argument("--turboparser", type=lambda path: Path(path).resolve())
    args = options.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    print(
        "".join(format(key, spec[0] + str(len(format(0, spec)))) for key, spec in COLUMNS.items())
    )
    with TemporaryDirectory() as folder, chdir(folder):
        for decoder in args.decoders:
            show(time_arclab(args.treebank, decoder))
        here = args.turboparser and time_turboparser(args.treebank, args.turboparser)
        for row in peers(args.treebank, here):
            show(row)


if __name__ == "__main__":
    main()
