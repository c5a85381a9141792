"""A run's identity: the settings that apply to it, and the content of everything that it reads.

It is worked out from the parameters and tags that MLflow holds, so the run itself, a sweep that
skips it and a report that compares it all agree on it.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# These say how a run is checked and recorded, and change nothing in its model or its scores.
BOOKKEEPING = ("tracking.", "report.", "sweep.", "checkpoints", "data.max_overlap")
# These only say where the data lies. Its hashes say what it is.
LOCATIONS = ("data.root", "data.url", "data.train", "data.dev", "data.test")
# The settings that name some other input, and the tag that holds the hash of its content.
INPUTS = {
    "start_from": "arclab.start_from_hash",
    "scorer.vectors": "arclab.vectors_hash",
    "encoder.vectors": "arclab.vectors_hash",
    "encoder.name": "arclab.encoder_hash",
    "tritraining.text": "arclab.unlabelled_hash",
    "tritraining.first": "arclab.first_teacher_hash",
    "tritraining.second": "arclab.second_teacher_hash",
}
PLUGINS = "arclab.plugins_hash"
_DATA = ("data", "data.treebank", "data.release", *LOCATIONS)
_REPETITIONS = ("seed", "data.fold")
# What a run that was recorded without these settings had in effect.
_IMPLIED = {
    "data.weights": "null",
    "data.treebank_feature": "false",
    "data.folds": "null",
    "tokens": "gold",
}

Setting = frozenset[tuple[str, str]]


class ScoredSet(NamedTuple):
    """A dev or test set on which a run was scored."""

    key: str  # of its metrics and files: `KEY_las`, `KEY.conllu` and `gold/KEY.conllu.gz`
    name: str  # for a table
    hash: str  # of its sentences
    pool: str  # the same for all the folds of one cross-validation; without folds, `hash`


@dataclass(frozen=True)
class Identity:
    """What tells one run from another.

    Args:
        params: The run's config under dotted keys, as MLflow holds it.
        tags: Its MLflow tags, with the hashes of its inputs.
        metrics: Its metrics. Only they show whether a run of arclab 0.2 had a pruner.
    """

    params: Mapping[str, str]
    tags: Mapping[str, str]
    metrics: Mapping[str, float] = field(default_factory=dict)

    @property
    def inapplicable(self) -> list[str]:
        """The keys that have no effect on the run's components."""
        if "arclab.inapplicable" in self.tags:
            return json.loads(self.tags["arclab.inapplicable"])
        idle: list[str] = []
        if self.params.get("tritraining.text") == "null":
            idle += ["tritraining.first", "tritraining.second", "tritraining.max_words"]
        if "train_words" in self.metrics and "pruner_recall" not in self.metrics:
            idle += ["pruner.heads", "pruner.threshold", "pruner.epochs"]
        return [key for key in idle if key in self.params]

    @cached_property
    def _settings(self) -> dict[str, str]:
        ignored = {*_DATA, *_REPETITIONS, *self.inapplicable}
        return {
            key: value
            for key, value in (_IMPLIED | dict(self.params)).items()
            if key not in ignored and not key.startswith(BOOKKEEPING)
        }

    @property
    def settings(self) -> dict[str, str]:
        """The settings that shape the parser, apart from its data, its seed and its fold."""
        return dict(self._settings)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The hash of each input other than the treebank, by the setting that names it."""
        named = {
            key: tag for key, tag in INPUTS.items() if self._settings.get(key, "null") != "null"
        }
        tags = named | {"plugins": PLUGINS}
        return {key: self.tags[tag] for key, tag in tags.items() if tag in self.tags}

    @property
    def fold(self) -> int | None:
        """Which fold of a cross-validation is the test set, counted from 1."""
        fold = self.params.get("data.fold", "null")
        return None if fold == "null" else int(fold)

    def sets(self, split: str) -> list[ScoredSet]:
        """The run's dev sets, or its test sets."""
        prefix = "arclab.set."
        named = {
            tag.removeprefix(prefix): name
            for tag, name in self.tags.items()
            if tag.startswith(prefix)
        } or {split: self.tags.get("arclab.treebank", "")}
        return [
            ScoredSet(key, name, digest, self.tags.get(f"arclab.{key}_pool_hash", digest))
            for key, name in sorted(named.items())
            if key.partition("-")[0] == split and (digest := self.tags.get(f"arclab.{key}_hash"))
        ]

    @property
    def fingerprint(self) -> str:
        """Equal for runs with the same settings, seed, fold, inputs and code."""
        repetition = [self.params.get(key) for key in _REPETITIONS]
        hashes = {tag: value for tag, value in self.tags.items() if tag.endswith("_hash")}
        jax = self.tags.get("arclab.jax_version")
        return _hash([self.settings | self.inputs, repetition, hashes, jax])

    @property
    def checkpoint_key(self) -> str:
        """What a checkpoint depends on beyond the settings and sentences of its own stage."""
        return _hash({key: each for key, each in self.inputs.items() if key != "tritraining.text"})


def settings_among(runs: Sequence[Identity], split: str) -> list[Setting]:
    """For each run, its row in a report. Equal rows differ by seed, fold or treebank only.

    An input counts by its content. It is shown by its path, with the start of its hash where one
    path has held several contents. The training data is part of the row only where runs that
    share a dev or test set learnt from different data.

    Args:
        runs: All the runs of the report.
        split: `dev` or `test`.
    """
    rows = [run.settings for run in runs]
    recent = [(r.settings, set(r.inapplicable)) for r in runs if "arclab.inapplicable" in r.tags]
    for i, run in enumerate(runs):
        if "arclab.inapplicable" not in run.tags:  # a later run of the same parser knows better
            for settings, idle in recent:
                if settings == {key: value for key, value in rows[i].items() if key not in idle}:
                    rows[i] = dict(settings)
    for key in [*INPUTS, "plugins"]:
        having = [i for i, run in enumerate(runs) if key in run.inputs]
        inputs = [(runs[i].params.get(key, ""), runs[i].inputs[key]) for i in having]
        for i, label in zip(having, _labels(inputs), strict=True):
            rows[i][key] = label

    by_set: dict[str, list[int]] = defaultdict(list)
    for i, run in enumerate(runs):
        for scored in run.sets(split):
            by_set[scored.pool].append(i)
    sources = list(zip(map(_location, runs), _training_data(runs), strict=True))
    labels = _labels(sources)
    key = "data.treebank" if all("data.treebank" in run.params for run in runs) else "data.train"
    for peers in by_set.values():
        if len({sources[i][1] for i in peers}) > 1:
            for i in peers:
                rows[i][key] = labels[i]
    return [frozenset(row.items()) for row in rows]


def _labels(inputs: Sequence[tuple[str, str]]) -> list[str]:
    """One label for each content, from pairs of a path and a hash."""
    first_path = {digest: path for path, digest in reversed(inputs)}
    paths = list(first_path.values())
    labels = {
        digest: path if path and paths.count(path) == 1 else f"{path}#{digest[:8]}"
        for digest, path in first_path.items()
    }
    return [labels[digest] for _, digest in inputs]


def _location(run: Identity) -> str:
    return run.params.get("data.train") or run.params.get("data.treebank") or run.params["data"]


def _training_data(runs: Sequence[Identity]) -> list[str]:
    """A hash of each run's training data as it was before a fraction or a fold was taken.

    arclab 0.2 hashed only the fraction. Such a run counts as part of the data at its path, unless
    other runs show that the path has held different data.
    """
    wholes: dict[str, set[str]] = defaultdict(set)
    parts: dict[tuple[str, float], set[str]] = defaultdict(set)
    for run in runs:
        parts[_location(run), _fraction(run)].add(run.tags["arclab.train_hash"])
        if whole := _whole(run):
            wholes[_location(run)].add(whole)

    def guess(run: Identity) -> str:
        path = _location(run)
        if len(wholes[path]) > 1 or len(parts[path, _fraction(run)]) > 1:
            return run.tags["arclab.train_hash"]
        return min(wholes[path], default=_hash(path))

    return [_whole(run) or guess(run) for run in runs]


def _whole(run: Identity) -> str | None:
    hashed = run.tags["arclab.train_hash"] if _fraction(run) == 1 else None
    return run.tags.get("arclab.source_hash", hashed)


def _fraction(run: Identity) -> float:
    return float(run.params.get("data.train_fraction", 1))


def _hash(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
