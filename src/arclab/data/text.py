"""Sentences that are only words: tokenised text, one sentence a line, or lists of words."""

import re
from collections.abc import Iterable, Iterator, Sequence

from arclab.data.sentence import MAX_WORDS, TOO_LONG, Sentence, Word
from arclab.errors import ArclabError

_BREAKS = re.compile("[\t\n\r]")


def of_words(forms: Sequence[str], source: str = "<words>", line: int = 1) -> Sentence:
    where = f"{source}, line {line}"
    if not forms:
        raise ArclabError(f"{where}: the sentence has no words")
    if len(forms) > MAX_WORDS:
        raise ArclabError(f"{where}: {TOO_LONG}")
    for form in forms:
        if not isinstance(form, str) or not form.strip() or _BREAKS.search(form):
            raise ArclabError(f"{where}: {form!r} is not a word: give text with no tab or line end")
    return Sentence([Word(str(i), form) for i, form in enumerate(forms, 1)], [], source, line)


def sentences(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Sentence]:
    """Each gets the number of its line as `sent_id`, since blank lines are skipped."""
    for number, line in lines:
        if forms := line.split():
            comments = [(0, f"# sent_id = {number}"), (0, f"# text = {' '.join(forms)}")]
            words = of_words(forms, source, number).words
            yield Sentence(words, comments, source, number - len(comments))
