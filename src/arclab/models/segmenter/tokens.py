"""Where a parser's words come from: the input, or a segmenter that is learnt from the treebank."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Annotated

import numpy as np

from arclab._support.settings import Configurable, Range
from arclab.data import Sentence, read_text
from arclab.data.attributes import folded
from arclab.data.raw import Span, raw_text, with_spans
from arclab.errors import require
from arclab.evaluation import official_scores
from arclab.models.features import Features
from arclab.models.logistic import Logistic
from arclab.models.segmenter.features import SENTENCE_END, TOKEN_END, Units, lexicon_of
from arclab.models.segmenter.multiwords import Expansions
from arclab.models.segmenter.pieces import pieces, unspaced_scripts
from arclab.models.segmenter.segmenter import Segmenter, candidates, kinds_around, open_gaps

FOLDS = 5
Examples = tuple[Features, np.ndarray]  # with the right answers

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tokens(Configurable):
    """Gold tokens: the input comes split into sentences and words."""

    section = "tokens"

    def fit(
        self,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        seed: int = 1,
        earlier: Segmenter | None = None,
    ) -> Segmenter | None:
        """The model's segmenter, if it is to have one.

        Args:
            train: Sentences whose `# text` or `SpaceAfter=No` shows how they were written.
            dev: They decide between the new segmenter and an earlier one.
            seed: Unused by segmenters whose training is not random.
            earlier: That of the model from which training goes on.
        """
        return None


@dataclass(frozen=True)
class PredictedTokens(Tokens):
    """Predicted tokens: the model learns to find tokens, words and sentences in raw text.

    Args:
        penalty: The weight of the classifiers' L2 regularisation.
    """

    penalty: Annotated[float, Range(0, excluding=0)] = 0.3

    def fit(
        self,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        seed: int = 1,
        earlier: Segmenter | None = None,
    ) -> Segmenter:
        """A segmenter learnt from `train`, or the earlier one if that does better on `dev`."""
        text, spans = with_spans(train)
        if not any(a.end == b.start for a, b in pairwise(spans)):
            reason = (
                "no `# text` or SpaceAfter=No in the training data shows how tokens are written"
            )
            has_punctuation = any(not text[span.start].isalnum() for span in spans)
            require(bool(earlier) or not has_punctuation, "tokens", "predicted", reason)
            return earlier or self._trained(text, spans)
        segmenter = self._trained(text, spans)
        return max(earlier, segmenter, key=lambda s: _quality(s, dev)) if earlier else segmenter

    def _trained(self, text: str, spans: list[Span]) -> Segmenter:
        unspaced = unspaced_scripts(text, [span.end for span in spans])
        expansions = Expansions.of(
            (folded(text[span.start : span.end]), _joined(span))
            for span in spans
            if len(span.words) > 1
        )
        spaced = _spaced_kinds([text[span.start : span.end] for span in spans], unspaced)
        # Each fold is described by the lexicon of the others, so as to have unknown words.
        edges = sorted({len(spans) * fold // FOLDS for fold in range(FOLDS + 1)})
        folds = []
        for a, b in pairwise(edges):
            lexicon = lexicon_of(text, chain(spans[:a], spans[b:]))
            folds.append(_examples(text, spans[a:b], lexicon, unspaced, spaced, expansions))
        classifiers = [
            Logistic.fit(
                np.hstack([x for x, _ in each]), np.hstack([y for _, y in each]), self.penalty
            )
            for each in zip(*folds, strict=True)
        ]
        lexicon = lexicon_of(text, spans)
        known = tuple(lexicon), tuple(lexicon.values())
        return Segmenter(unspaced, spaced, *known, expansions, *classifiers)


def _examples(
    text: str,
    spans: Sequence[Span],
    lexicon: dict[str, str],
    unspaced: Sequence[str],
    spaced: Sequence[int],
    expansions: Expansions,
) -> tuple[Examples, Examples, Examples]:
    """Those of token ends, of multiword tokens and of sentence ends, in a stretch of the text."""
    text = text[spans[0].start : spans[-1].end]
    starts, ends = np.array([span[:2] for span in spans]).T - spans[0].start
    units = Units(text, *pieces(text, unspaced), lexicon, False).with_chunks()
    gaps = open_gaps(units, spaced)
    tokens = Units(text, starts, ends, lexicon, False).with_clauses()
    at, rules, features = candidates(tokens, expansions)
    keys = [tokens.keys[number] for number in tokens.numbers[at]]
    is_right = [
        rule.before + rule.stem(key) + rule.after == _joined(spans[i])
        for i, key, rule in zip(at, keys, rules, strict=True)
    ]
    inner = np.flatnonzero(~tokens.is_last)
    return (
        (units.features(TOKEN_END, gaps), np.isin(units.ends[gaps], ends)),
        (features, np.array(is_right, bool)),
        (tokens.features(SENTENCE_END, inner), np.array([s.ends_sentence for s in spans])[inner]),
    )


def _joined(span: Span) -> str:
    return " ".join(folded(word.form) for word in span.words)


def _spaced_kinds(forms: Sequence[str], unspaced: Sequence[str]) -> tuple[int, ...]:
    """The kinds of piece on either side of a space inside some token."""
    if not (text := "\n".join(form for form in forms if len(form.split()) > 1)):
        return ()
    units = Units(text, *pieces(text, unspaced), {}, by_line=True)
    return tuple(np.unique(kinds_around(units)[(units.gaps > 0) & ~units.is_last]).tolist())


def _quality(segmenter: Segmenter, dev: Sequence[Sentence]) -> float:
    """Roughly the share of dev's attachments that can still be right."""
    scores = official_scores(dev, read_text(raw_text(dev), format="raw", segmenter=segmenter))
    return scores["words"] + scores["sentences"] / 10
