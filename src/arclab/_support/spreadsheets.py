"""Writing users' text into a file that a spreadsheet may open."""

from arclab._support.svg import printable


def as_text(text: str) -> str:
    """A cell's text, with an apostrophe before it if a spreadsheet would run it as a formula.

    >>> as_text("=1+1"), as_text("1+1")
    ("'=1+1", '1+1')
    """
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
