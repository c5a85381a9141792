"""Treating SIGTERM as Ctrl-C, so that both tidy up on the way out."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(KeyboardInterrupt):
    """The process got SIGTERM."""


@contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """Raise `Terminated` on SIGTERM, unless the program has its own way with that signal.

    submitit has: it ignores the SIGTERM that Slurm sends just before the signal to requeue.
    """
    if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def terminate(*_: object) -> None:
        raise Terminated

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
