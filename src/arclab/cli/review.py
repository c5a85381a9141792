"""List a treebank's probable annotation errors, most suspect first.

No sentence is judged by a model that has learnt it. The treebank is never changed.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import arclab
from arclab._support.atomic import replacing
from arclab.data import Sentence, read
from arclab.errors import ArclabError

PAGES, SHEETS = (".html", ".htm"), (".tsv", ".tab")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "treebank",
        metavar="TREEBANK",
        nargs="+",
        help="CoNLL-U files, a folder of them, or - for standard input",
    )
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        help="a .tsv sheet, or an .html page with drawings (default: the sheet, to stdout)",
    )
    parser.add_argument(
        "--model", metavar="MODEL_DIR", help="judge with this model, and not by cross-validation"
    )


def main(args: Namespace) -> None:
    """Write the sheet or the page."""
    from arclab._support import programs
    from arclab.annotation import output, review

    files = list(dict.fromkeys(file for name in args.treebank for file in _files(name)))
    target = _target(args.output, files)
    sentences = [sentence for file in files for sentence in _named(file, len(files) > 1)]
    if not sentences:
        raise ArclabError(f"{files[0]}: it has no sentences to review")
    with programs.reusing():
        suspects = review(sentences, arclab.load(args.model) if args.model else None)
    if target and target.suffix.lower() in PAGES:
        text = output.page(suspects, ", ".join(Path(name).name for name in args.treebank))
    else:
        text = output.sheet(suspects)
    if target is None:
        sys.stdout.buffer.write(text.encode())
    else:
        with replacing(target) as draft:
            draft.write_bytes(text.encode())


def _files(name: str) -> list[str]:
    if name == "-" or not Path(name).is_dir():
        return [name]
    if not (found := sorted(map(str, Path(name).glob("[!.]*.conllu")))):
        raise ArclabError(f"{name}: this folder has no .conllu file")
    return found


def _named(file: str, is_one_of_many: bool) -> list[Sentence]:
    """Among several files, a number alone would not find a sentence that has no `# sent_id`."""
    return [
        s.with_comments(sent_id=f"{file}:{i}") if is_one_of_many and not s.comment("sent_id") else s
        for i, s in enumerate(read(file), 1)
    ]


def _target(output: str, files: list[str]) -> Path | None:
    """The file to write, if any. It is checked before the work, and is never a treebank."""
    if output in ("-", "/dev/stdout"):
        return None
    target = Path(output)
    if target.exists() and any(Path(file).exists() and target.samefile(file) for file in files):
        raise ArclabError(f"{output}: the review would overwrite the treebank")
    is_device = target.is_char_device() or target.is_fifo()
    if not is_device and (target.is_dir() or target.suffix.lower() not in PAGES + SHEETS):
        raise ArclabError(f"{output}: give a .tsv file for a sheet, or an .html file for a page")
    return target
