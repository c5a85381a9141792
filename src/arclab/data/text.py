"""Sentences that are only words: tokenised text, one sentence a line, or lists of words."""

import re
from collections.abc import Iterable, Iterator, Sequence

from arclab.data.sentence import MAX_WORDS, TOO_LONG, Sentence, Word
from arclab.data.streams import lines_in
from arclab.errors import ArclabError

NO_SEGMENTER = "this model cannot split raw text: train one with tokens=predicted, or system=fast"
_BREAKS = re.compile("[\t\n\r]")
# A full stop within a line may end an abbreviation, so it shows nothing.
_ATTACHED = re.compile(
    r"(?<=[^\W\d_]{2})([,;!?।؟،](?!\S)|\.[\"”»)]?[ \r]*$|[。，、！？])", re.MULTILINE
)
_DETACHED = re.compile(r"(?<!\S)[.,;!?।؟،。，、！？](?!\S)")


def of_words(forms: Sequence[str], source: str = "<words>", line: int = 1) -> Sentence:
    """The sentence with these words. `source` and `line` are for messages."""
    where = f"{source}, line {line}"
    if not forms:
        raise ArclabError(f"{where}: the sentence has no words")
    if len(forms) > MAX_WORDS:
        raise ArclabError(f"{where}: {TOO_LONG}")
    for form in forms:
        if not isinstance(form, str) or not form.strip() or _BREAKS.search(form):
            raise ArclabError(f"{where}: {form!r} is not a word: give text with no tab or line end")
    return Sentence([Word(str(i), form) for i, form in enumerate(forms, 1)], [], source, line)


def sentences(blocks: Iterable[str], source: str) -> Iterator[Sentence | None]:
    """The sentences of tokenised text, with their lines' numbers as ids, and `None` for a pause."""
    for first, lines in lines_in(blocks):
        if not lines:
            yield None
        for number, line in enumerate(lines, first):
            if forms := line.split(maxsplit=MAX_WORDS):
                comments = [(0, f"# sent_id = {number}"), (0, f"# text = {' '.join(forms)}")]
                if len(forms) > MAX_WORDS:
                    raise ArclabError(f"{source}, line {number}: {TOO_LONG}")
                words = [Word(str(i), form) for i, form in enumerate(forms, 1)]
                yield Sentence(words, comments, source, number - len(comments))


def checked(blocks: Iterable[str], source: str) -> Iterator[str]:
    """Pass text on, unless it is plainly not tokenised: most punctuation is attached to words."""
    line, lead = 1, 0
    for block in blocks:
        attached = list(_ATTACHED.finditer(block))
        # Earlier blocks excuse a few odd words, but not a raw text that follows them.
        lead = min(lead, 20) + len(_DETACHED.findall(block)) - len(attached)
        lead += block.count("\n") // 10  # so does text with hardly any punctuation
        if lead < 0:
            end = attached[0].end()
            line += block.count("\n", 0, end)
            raise ArclabError(
                f"{source}, line {line}: {block[:end].split()[-1][-30:]!r} is not tokenised, and"
                f" {NO_SEGMENTER}. Or put spaces between the tokens; if they are as you want them,"
                " give --format text"
            )
        line += block.count("\n")
        yield block
