"""Working through any amount of input in order, a few chunks at a time."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar, cast

from conllu import TokenList

from arclab.data import Sentence, read, read_text
from arclab.data.files import Segments
from arclab.data.text import of_words
from arclab.errors import ArclabError

# A string is CoNLL-U, or tokenised text with a sentence on each line.
Input = str | Path | Iterable[Sentence | TokenList | Sequence[str]]
Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


def as_sentences(given: Input, segmenter: Segments | None = None) -> Iterator[Sentence]:
    """The sentences of any input. With a segmenter, text is raw; without, it is tokenised."""
    if isinstance(given, str) and re.fullmatch(r"\S+\.(conll(u|up|x)?|txt|gz|bz2|xz|zst)", given):
        raise ArclabError(f"a string is parsed as text; for the file, give Path({given!r})")
    if isinstance(given, str):
        given = read_text(given, format="either", segmenter=segmenter)
    elif isinstance(given, Path):
        given = read(given, "either", segmenter)
    for number, item in enumerate(given, 1):
        if isinstance(item, Sentence):
            yield item
        elif isinstance(item, TokenList):
            yield from read_text(item.serialize())
        elif isinstance(item, list | tuple):
            yield of_words(cast(Sequence[str], item), line=number)
        else:
            raise ArclabError(
                "give CoNLL-U text, a Path, or a list of Sentences, TokenLists or lists of words"
            )


def chunks(sentences: Iterable[Sentence], limit: int) -> Iterator[list[Sentence]]:
    """Lists of about `limit` words, or fewer if the words are huge."""
    chunk, words = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        words += max(len(sentence), sum(map(len, sentence.forms)) // 20)
        if words >= limit:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


def cores() -> int:
    """The number of cores that this process may use. Only Linux can limit them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Chunk], Result], chunks: Iterator[Chunk], threads: int
) -> Iterator[Result]:
    """`map(work, chunks)` on several threads: compiled code runs without Python's lock."""
    opening = list(islice(chunks, 2 if threads > 1 else 0))
    chunks = chain(opening, chunks)
    if len(opening) < 2:  # a short input starts no thread
        yield from map(work, chunks)
        return
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for chunk in chunks:
            waiting.append(pool.submit(work, chunk))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
