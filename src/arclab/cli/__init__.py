"""The `arclab` command.

Each command is a module with `add_arguments(parser)` and `main(args)`. The first line of its
docstring is its help, and its slow imports go inside `main`.
"""

import atexit
import errno
import gc
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from arclab._support.signals import Terminated, raising_on_sigterm
from arclab.cli import compare, components, evaluate, export, parse, record, review, run, show
from arclab.errors import ArclabError

COMMANDS = {
    "run": run,
    "parse": parse,
    "evaluate": evaluate,
    "compare": compare,
    "record": record,
    "review": review,
    "show": show,
    "export": export,
    "list": components,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status.

    Args:
        argv: the command's name and arguments; by default, those of this process.
    """
    args = _parser().parse_args(argv)
    _collect_garbage_rarely()
    try:
        with raising_on_sigterm():
            COMMANDS[args.command].main(args)
            sys.stdout.flush()
    except ArclabError as error:
        print(f"arclab: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        _drop_output()
        return 128 + signal.SIGPIPE
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(
            f"arclab: cannot write {error.filename or 'the output'}: {error.strerror}",
            file=sys.stderr,
        )
        _drop_output()
        return 1
    except KeyboardInterrupt as interruption:
        return 128 + (signal.SIGTERM if isinstance(interruption, Terminated) else signal.SIGINT)
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="arclab", description="Dependency-parsing experiments in JAX.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        summary = (command.__doc__ or "").partition("\n")[0]
        options = getattr(command, "PARSER_OPTIONS", {})
        command.add_arguments(
            commands.add_parser(name, help=summary, description=command.__doc__, **options)
        )
    return parser


def _drop_output() -> None:
    """Python flushes again at exit, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _collect_garbage_rarely() -> None:
    """Libraries and sentences are millions of lasting objects; rescanning them takes seconds."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
