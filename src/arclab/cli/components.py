"""List the components, and which decoders and learners combine."""

import hashlib
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from arclab.errors import ArclabError

if TYPE_CHECKING:
    from arclab.cli.run.catalogue import Catalogue


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("--config-dir", metavar="DIR", help="also list the configs in this folder")


def main(args: Namespace) -> None:
    """Print each group's options, and a table of decoders against learners."""
    from arclab.cli.run.catalogue import Catalogue

    catalogue = Catalogue(args.config_dir)
    for group, options in catalogue.options.items():
        print(f"{group + '=':12}{', '.join(options)}")
    print("\nThe default scorer of each decoder and learner:\n", flush=True)
    print(_table(catalogue) if args.config_dir else _cached_table(catalogue))


def _cached_table(catalogue: "Catalogue") -> str:
    """Importing the components takes seconds, so the table of arclab's own is made only once."""
    from platformdirs import user_cache_path

    from arclab._support.atomic import replacing
    from arclab._support.source import source_hash
    from arclab.cli.run.composing import CONF

    groups = ("decoder", "scorer", "learner")
    configs = [CONF / g / f"{option}.yaml" for g in groups for option in catalogue.options[g]]
    if not all(path.is_file() for path in configs):  # some are a plug-in's
        return _table(catalogue)
    contents = [(path.name, path.read_bytes()) for path in [CONF / "config.yaml", *configs]]
    key = hashlib.sha256(repr([source_hash(), contents]).encode()).hexdigest()
    path = user_cache_path("arclab") / "list" / key
    with suppress(OSError):
        return path.read_text("utf-8")
    table = _table(catalogue)
    with suppress(ArclabError), replacing(path) as draft:  # a read-only cache only costs time
        draft.write_text(table, "utf-8")
    return table


def _table(catalogue: "Catalogue") -> str:
    learners = catalogue.options["learner"]
    table, notes = [["", *learners]], dict[str, int]()
    for decoder in catalogue.options["decoder"]:
        table.append([decoder])
        for learner in learners:
            scorer, refusal = catalogue.combine(decoder, learner)
            table[-1].append(
                f"no ({notes.setdefault(refusal, len(notes) + 1)})" if refusal else scorer
            )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    return "\n".join([*rows, "", *(f"({number}) {note}" for note, number in notes.items())])
