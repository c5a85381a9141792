"""The steps of tri-training that come before the final parser, each as an MLflow run under it."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from arclab.cli.run import inputs, provenance
from arclab.cli.run.composing import compose
from arclab.cli.run.folder import RunFolder, content_hash
from arclab.cli.run.settings import COMPONENTS, Settings, build
from arclab.data import Sentence, read, write
from arclab.data.splits import Treebank, digest
from arclab.errors import ArclabError, require
from arclab.evaluation import score
from arclab.models.segmenter import Segmenter
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.tracking.identity import INPUTS
from arclab.tracking.runs import RECORD, Run
from arclab.training import Tokens, check_components
from arclab.training.tritraining import agreed

UNUSED = "unused"  # as `tritraining.text`: the sentences that data.train_fraction leaves out
CHECKED_SENTENCES = 300  # of the text, before any training
Train = Callable[[Settings, Run], tuple[Parser, dict[str, float]]]

logger = logging.getLogger(__name__)


class Teacher(NamedTuple):
    """One teacher's config: whole, as the parameters of its components, and as objects."""

    config: dict[str, Any]
    params: dict[str, str]
    settings: Settings


class Teachers:
    """The two parsers of tri-training and their unlabelled text, checked before any training.

    Args:
        settings: Those of the final parser.
        treebank: What the teachers learn from. None of its sentences is taken from the text.
        needed: The columns that the text must have.
    """

    FILES = ("tritraining/first/model", "tritraining/second/model", "tritraining/agreed.conllu.gz")
    RECORDS = (f"tritraining/first/{RECORD}", f"tritraining/second/{RECORD}")

    def __init__(self, settings: Settings, treebank: Treebank, needed: Sequence[str]) -> None:
        self.settings, self.treebank, self.needed = settings, treebank, needed
        self.options, text = settings.tritraining, settings.tritraining.text or ""
        self.teachers = {name: _teacher(name, settings) for name in ("first", "second")}
        first, second = (teacher.settings.components for teacher in self.teachers.values())
        advice = "it should differ from the first"
        require(first != second, "tritraining.second", self.options.second, advice)
        self.files = [] if text == UNUSED else [Path(text).expanduser()]
        is_there = all(map(Path.is_file, self.files))
        require(is_there, "tritraining.text", text, "there is no such file")
        if settings.tokens == Tokens():  # raw text cannot be read before there is a segmenter
            self._check_text(None)

    @property
    def hashes(self) -> dict[str, str]:
        """Those of the text and of the teachers' own inputs, by the MLflow tag that holds each."""
        text = content_hash(*self.files) if self.files else digest(self.treebank.unused)
        tags = {INPUTS["tritraining.text"]: text}
        for name, teacher in self.teachers.items():
            if own := inputs.hashes(*teacher):
                tags[INPUTS[f"tritraining.{name}"]] = digest(own.values())
        return tags

    def teach(
        self, train: Train, final: Run, folder: RunFolder
    ) -> tuple[list[Sentence], dict[str, float]]:
        """The model-labelled sentences, and what the final run should record about them.

        Args:
            train: Trains a parser with some settings, and logs to a run.
            final: The MLflow run under which each step is recorded.
            folder: Where the teachers and their sentences are saved.
        """
        parsers, dev, start = [], self.treebank.dev, time.perf_counter()
        segmenter = None
        if self.files:
            segmenter = self.settings.tokens.fit(self.treebank.train, dev, self.settings.seed)
            self._check_text(segmenter)
        seconds = time.perf_counter() - start
        for name, (_, params, settings) in self.teachers.items():
            title = f"{name} teacher {params['decoder']} {params['learner']}"
            with final.step(title, params) as run:
                parser, facts = train(settings, run)
                scores = score(dev, parser.parse(dev))
                run.log(facts | {"dev_uas": scores.uas, "dev_las": scores.las})
                with folder.writing(f"tritraining/{name}/model") as draft:
                    parser.save(draft)
                run.attach(folder.path / "tritraining" / name, ["model"])
            parsers.append(parser)
            seconds += facts["train_seconds"]

        start, (first, second) = time.perf_counter(), parsers
        with final.step("agreement") as run:
            known = [*self.treebank.train, *dev, *self.treebank.test]
            text = self._text(segmenter)
            sentences, facts = agreed(first, second, text, known, self.options.max_words)
            with folder.writing(self.FILES[-1]) as draft:  # users' text stays out of the store
                write(sentences, draft)
            run.log(facts)
        message = (
            "The teachers agree on %(agreement_rate).1f%% of %(unlabelled_sentences)d sentences."
        )
        logger.info(message, facts)
        return sentences, facts | {"teacher_seconds": seconds + time.perf_counter() - start}

    def _text(self, segmenter: Segmenter | None) -> Iterator[Sentence]:
        return (
            read(self.files[0], "either", segmenter) if self.files else iter(self.treebank.unused)
        )

    def _check_text(self, segmenter: Segmenter | None) -> None:
        opening = columns.checked(islice(self._text(segmenter), CHECKED_SENTENCES), self.needed)
        if not list(opening):
            raise ArclabError(f"tritraining.text={self.options.text} holds no sentences")


def _teacher(name: str, final: Settings) -> Teacher:
    """The default config with its overrides, for the final parser's kind of input and tree."""
    overrides = getattr(final.tritraining, name)
    for override in overrides:
        fits = override.lstrip("+").startswith(COMPONENTS)
        require(fits, f"tritraining.{name}", override, f"a teacher sets {', '.join(COMPONENTS)}")
    roots, allowed = final.decoder.single_root, ",".join(final.scorer.columns)
    shared = [f"decoder.single_root={roots}", f"scorer.columns=[{allowed}]"]
    config, choices = compose([*shared, *overrides])
    settings = build(Settings, config)
    check_components(**settings.components)
    params = provenance.parameters(config, choices)
    own = {key: value for key, value in params.items() if key.startswith(COMPONENTS)}
    return Teacher(config, own, settings)
