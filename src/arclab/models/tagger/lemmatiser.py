"""The lemmatiser: a table for known words, and a ranking of edit rules for the others."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arclab.data import Word
from arclab.data.attributes import folded
from arclab.data.corpus import Corpus
from arclab.models.features import Features, conjoined, hashed
from arclab.models.logistic import Logistic
from arclab.models.tagger.lemmas import UNCHANGED, apply, rule_of
from arclab.pipeline.stage import Stage

NEIGHBOURS = 30  # on each side of a word, among those that end like it
Tagged = tuple[str, str, str]  # FORM, UPOS and FEATS
Option = tuple[int, str, str, int]  # a word's index, a rule, its lemma, and the rule's votes
_TEMPLATES = """
    rule, rule upos, rule upos feats, rule suffix1, rule suffix2, rule suffix3, rule suffix4,
    rule feats suffix3, rule capital, rule length, casing upos capital, known, known upos,
    known rule, known size, votes, votes known, upos end2, upos end3, upos feats end2, upos end4
"""


@dataclass(frozen=True, eq=False)
class LemmaModel:
    """Lemmas by table, or else by edit rule.

    An unknown word's candidates are the rules of the training words that end most like it.
    A classifier picks one, mostly by the word's tags and by whether the lemma is a known one
    (Müller et al. 2015).

    Args:
        entries: The training words' FORM, UPOS, FEATS and LEMMA, with tabs between them, from the
            rarest to the most frequent.
        ranker: For a word and a rule.
    """

    entries: tuple[str, ...] = ()
    ranker: Logistic = Logistic.untrained()  # noqa: RUF009 (it is frozen)

    keys = ("entries", "ranker")

    def with_words(self, words: Iterable[Word]) -> "LemmaModel":
        """The model with more words in its table: those of these that have a lemma."""
        counts = Counter(self.entries)
        counts.update(f"{w.form}\t{w.upos}\t{w.feats}\t{w.lemma}" for w in words if w.lemma != "_")
        return replace(self, entries=tuple(sorted(counts, key=counts.__getitem__)))

    def trained(self) -> "LemmaModel":
        """The model with a ranker that has learnt each word of the table as if it were unknown."""
        rows = self._rows
        options, features = self._options([(f, u, x) for f, u, x, _ in rows], leave_out=True)
        is_right = np.array([lemma == rows[i][3] for i, _, lemma, _ in options], bool)
        return replace(self, ranker=Logistic.fit(features, is_right, penalty=1.0))

    def __call__(self, words: Sequence[Tagged]) -> list[str]:
        """Each word's lemma."""
        lemmas = {word: self._looked_up(*word) for word in dict.fromkeys(words)}
        unknown = [word for word, lemma in lemmas.items() if not lemma]
        options, features = self._options(unknown, leave_out=False)
        for best in np.argsort(self.ranker(features), kind="stable").tolist():  # the best is last
            lemmas[unknown[options[best][0]]] = options[best][2]
        return list(map(lemmas.__getitem__, words))

    def _looked_up(self, form: str, upos: str, feats: str) -> str:
        table, key = self._table, folded(form)
        known = table.get((form, upos, feats)) or table.get((form, upos))
        return known or table.get((key, upos, feats)) or table.get((key, upos), "")

    def _options(self, words: Sequence[Tagged], leave_out: bool) -> tuple[list[Option], Features]:
        """The candidates of all the words, and their features."""
        keys = [folded(form) for form, _, _ in words]
        options, known = list[Option](), []
        for i, ((form, upos, _), key) in enumerate(zip(words, keys, strict=True)):
            endings, theirs = self._by_ending.get(upos, ([], []))
            after = bisect(endings, key[::-1])
            before = max(after - leave_out, 0)
            votes = Counter(theirs[max(before - NEIGHBOURS, 0) : before])
            votes.update(theirs[after : after + NEIGHBOURS])
            votes[UNCHANGED] += 0
            offered = set()
            for rule, count in votes.most_common():
                if (lemma := apply(rule, form)) and lemma not in offered:
                    offered.add(lemma)
                    options.append((i, rule, lemma, count))
                    seen = self._lemmas.get(lemma, {})
                    tags = {tag for tag, forms in seen.items() if len(forms) > (key in forms)}
                    known.append(2 if upos in tags else len(tags) > 0)
        at, rules, lemmas, counts = zip(*options, strict=True) if options else ((),) * 4
        by_word = {
            "upos": (upos for _, upos, _ in words),
            "feats": (feats for _, _, feats in words),
            "capital": (f"{form[0].isupper()}{form.isupper()}" for form, _, _ in words),
            "length": (str(min(len(key), 8)) for key in keys),
            **{f"suffix{n}": [key[-n:] for key in keys] for n in (1, 2, 3, 4)},
        }
        columns = {name: hashed(values)[np.array(at, int)] for name, values in by_word.items()}
        columns |= {f"end{n}": hashed([lemma[-n:] for lemma in lemmas]) for n in (2, 3, 4)}
        columns |= {"rule": hashed(rules), "casing": hashed(rule[:4] for rule in rules)}
        sizes = np.minimum([*map(len, lemmas)], 6)
        numbers = {"known": known, "votes": np.log2(np.add(counts, 1)), "size": sizes}
        columns |= {name: np.array(values, np.uint32) for name, values in numbers.items()}
        return options, conjoined(_TEMPLATES, columns.__getitem__)

    @cached_property
    def _rows(self) -> list[list[str]]:
        return [entry.split("\t") for entry in self.entries]

    @cached_property
    def _table(self) -> dict[tuple[str, ...], str]:
        return {tuple(row[:width]): row[3] for row in self._rows for width in (2, 3)}

    @cached_property
    def _lemmas(self) -> dict[str, dict[str, set[str]]]:
        """For each lemma and UPOS, its forms."""
        forms: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for form, upos, _, lemma in self._rows:
            forms[lemma][upos].add(folded(form))
        return forms

    @cached_property
    def _by_ending(self) -> dict[str, tuple[list[str], list[str]]]:
        """For each UPOS, its forms spelt backwards in sorted order, and the rule of each."""
        rules = {
            (upos, folded(form)[::-1]): rule_of(form, lemma) for form, upos, _, lemma in self._rows
        }
        found = defaultdict[str, tuple[list[str], list[str]]](lambda: ([], []))
        for (upos, ending), rule in sorted(rules.items()):
            found[upos][0].append(ending)
            found[upos][1].append(rule)
        return found


class Lemmatiser(Stage):
    """Predicts LEMMA wherever it is `_`, from each word's form and tags."""

    model: LemmaModel

    name = "lemmatiser"
    keys = ("model",)
    writes = ("lemma",)

    def __call__(self, corpus: Corpus) -> Corpus:
        words = [(w.form, w.upos, w.feats) for s in corpus.sentences for w in s.words]
        return corpus.filled(lemma=np.array(self.model(words), object))

    @property
    def reads(self) -> set[str]:
        return {"form", "upos", "feats"}
