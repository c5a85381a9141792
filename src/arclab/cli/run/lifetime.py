"""What Hydra's hooks lack: a way to fail, and a way to tidy up however the command ends."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

_commands: list[ExitStack] = []


class _Abort(BaseException):
    """Carries an error through Hydra, which catches every `Exception`."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@contextmanager
def of_command() -> Iterator[None]:
    """The extent of one command: it surrounds the call to Hydra."""
    with ExitStack() as stack:
        _commands.append(stack)
        try:
            yield
        except _Abort as abort:
            raise abort.error from abort.error.__cause__
        finally:
            _commands.pop()


def hold_until_command_ends(context: AbstractContextManager[str]) -> str:
    """Enter a context that is left only when the command ends, and return its value."""
    return _commands[-1].enter_context(context)


def in_worker() -> bool:
    """Whether a launcher started this process to run jobs for another."""
    return not _commands


@contextmanager
def errors_passing_hydra() -> Iterator[None]:
    """Let errors reach the command unchanged.

    Hydra would reduce a callback's error to a warning, and add its own lines to a job's.
    """
    try:
        yield
    except Exception as error:
        raise _Abort(error) from None
