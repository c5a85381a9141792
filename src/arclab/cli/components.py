"""List the components, and which decoders and learners combine."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config-dir", metavar="DIR", help="also list the configs in this folder")


def main(args: Namespace) -> None:
    from arclab.cli.run.catalogue import Catalogue

    catalogue = Catalogue(args.config_dir)
    for group, options in catalogue.options.items():
        print(f"{group + '=':12}{', '.join(options)}")

    learners = catalogue.options["learner"]
    table, notes = [["", *learners]], dict[str, int]()
    for decoder in catalogue.options["decoder"]:
        table.append([decoder])
        for learner in learners:
            scorer, refusal = catalogue.combine(decoder, learner)
            table[-1].append(
                f"no ({notes.setdefault(refusal, len(notes) + 1)})" if refusal else scorer
            )
    print("\nThe default scorer of each decoder and learner:\n")
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print("", *(f"({number}) {note}" for note, number in notes.items()), sep="\n")
