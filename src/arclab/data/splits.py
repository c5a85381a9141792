"""The training, dev and test sets of one run."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from arclab.data import mixing, overlap
from arclab.data.overlap import Keys
from arclab.data.sentence import Sentence
from arclab.errors import ArclabError

MAX_OFFICIAL_OVERLAP = 0.5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """A dev or test set.

    Args:
        name: A short name for tables.
        gold: Its sentences.
        treebank: With the treebank feature, the training treebank as which it is parsed.
        pool_hash: For a fold, the hash of the sentences of all the folds.
        official_train: For a split of a UD treebank, that treebank's own training sentences.
    """

    name: str
    gold: list[Sentence]
    treebank: str | None = None
    pool_hash: str | None = None
    official_train: Sequence[Sentence] = ()

    @property
    def sentences(self) -> list[Sentence]:
        """The gold sentences, each saying which treebank it is from if the model is to know."""
        return mixing.from_treebank(self.gold, self.treebank)


@dataclass(frozen=True)
class Treebank:
    """The sentences that a run trains and is scored on.

    Args:
        name: A short name for tables.
        train: The training sentences of all its treebanks, weighted.
        held_out: The sets to score, under `dev` and `test`, or `dev-NAME` and `test-NAME` where a
            split has several. There is always a dev set.
        unused: What `train_fraction` leaves out.
        source_hash: Of the training data before a fraction or a fold was taken.
    """

    name: str
    train: list[Sentence]
    held_out: dict[str, HeldOut]
    unused: list[Sentence] = field(default_factory=list)
    source_hash: str = ""

    @property
    def dev(self) -> list[Sentence]:
        """All the dev sets together."""
        return self._joined("dev")

    @property
    def test(self) -> list[Sentence]:
        """All the test sets together."""
        return self._joined("test")

    def hashes(self) -> dict[str, str]:
        """A SHA-256 for train and each held-out set. Line ends and file names do not count."""
        held_out = {key: digest(each.gold) for key, each in self.held_out.items()}
        return {"train": digest(self.train), **held_out}

    def overlaps(self, seen: Keys, limit: float) -> dict[str, float]:
        """For each held-out set, the percentage of its words in sentences that the model learns.

        Args:
            seen: The keys of the sentences that a starting model has learnt.
            limit: The greatest share to accept. A UD split may share more with the training file
                of its own treebank, since some treebanks repeat many short sentences.
        """
        learnt, dev = np.union1d(overlap.keys(self.train), seen), overlap.keys(self.dev)
        percentages = {}
        for key, each in self.held_out.items():
            share = overlap.share(each.gold, learnt)
            percentages[key] = 100 * share
            if share > limit:
                foreign = np.setdiff1d(learnt, overlap.keys(each.official_train))
                if share > MAX_OFFICIAL_OVERLAP or overlap.share(each.gold, foreign) > limit:
                    raise self._leak(key, learnt)
            if share > 0.02:
                logger.warning("%.1f%% of the words of %s are in training too.", 100 * share, key)
            if key.startswith("test") and overlap.share(each.gold, dev) > MAX_OFFICIAL_OVERLAP:
                logger.warning("Most of %s is in dev, on which the epoch is chosen.", key)
        return percentages

    def _leak(self, key: str, learnt: Keys) -> ArclabError:
        gold = self.held_out[key].gold
        example = max(compress(gold, overlap.among(gold, learnt)), key=len)
        twin = next(compress(self.train, overlap.among(self.train, overlap.keys([example]))), None)
        where = f"the training data ({twin.source}, line {twin.first_line})" if twin else None
        return example.error(
            f"this sentence of {key} is also in {where or 'what the starting model has learnt'}."
            f" Such sentences hold {overlap.share(gold, learnt):.0%} of the words of {key}, so its"
            " scores would be inflated. Remove them from one side, or accept that with"
            " data.max_overlap=1"
        )

    def _joined(self, split: str) -> list[Sentence]:
        sets = (each for key, each in self.held_out.items() if key.startswith(split))
        return [sentence for each in sets for sentence in each.sentences]


def digest(items: Iterable[Sentence | str]) -> str:
    """The SHA-256 of some sentences, as CoNLL-U."""
    hashed = hashlib.sha256()
    for item in items:
        hashed.update(str(item).encode())
    return hashed.hexdigest()
