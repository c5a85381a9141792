"""The steps of tri-training that come before the final parser, each as an MLflow run under it."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from arclab.cli.run.folder import RunFolder, content_hash
from arclab.cli.run.settings import COMPONENTS, Settings, composed
from arclab.data import Sentence, read, write
from arclab.data.splits import Treebank, digest
from arclab.errors import ArclabError, require
from arclab.evaluation import score
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.tracking.runs import RECORD, Run
from arclab.training import check_components
from arclab.training.tritraining import agreed

UNUSED = "unused"  # as `tritraining.text`: the sentences that data.train_fraction leaves out
Train = Callable[[Settings, Run], tuple[Parser, dict[str, float]]]

logger = logging.getLogger(__name__)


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
        self.options, self.treebank = settings.tritraining, treebank
        self.teachers = {name: _teacher(name, settings) for name in ("first", "second")}
        (first, _), (second, _) = self.teachers.values()
        differ = first.components != second.components
        require(
            differ, "tritraining.second", self.options.second, "it should differ from the first"
        )
        text = self.options.text or ""
        self.files = [] if text == UNUSED else [Path(text).expanduser()]
        require(
            all(map(Path.is_file, self.files)), "tritraining.text", text, "there is no such file"
        )
        self.text_hash = content_hash(*self.files) if self.files else digest(treebank.unused)
        if not list(islice(columns.checked(self._text(), needed), 1)):
            raise ArclabError(f"tritraining.text={self.options.text} holds no sentences")

    def teach(
        self, train: Train, final: Run, folder: RunFolder
    ) -> tuple[list[Sentence], dict[str, float]]:
        """The model-labelled sentences, and what the final run should record about them.

        Args:
            train: Trains a parser with some settings, and logs to a run.
            final: The MLflow run under which each step is recorded.
            folder: Where the teachers and their sentences are saved.
        """
        parsers, seconds, dev = [], 0.0, self.treebank.dev
        for name, (settings, params) in self.teachers.items():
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
            sentences, facts = agreed(first, second, self._text(), known, self.options.max_words)
            with folder.writing(self.FILES[-1]) as draft:  # users' text stays out of the store
                write(sentences, draft)
            run.log(facts)
        message = (
            "The teachers agree on %(agreement_rate).1f%% of %(unlabelled_sentences)d sentences."
        )
        logger.info(message, facts)
        return sentences, facts | {"teacher_seconds": seconds + time.perf_counter() - start}

    def _text(self) -> Iterator[Sentence]:
        return read(self.files[0], "either") if self.files else iter(self.treebank.unused)


def _teacher(name: str, final: Settings) -> tuple[Settings, dict[str, str]]:
    """The default config with its overrides, for the final parser's kind of input and tree."""
    overrides = getattr(final.tritraining, name)
    for override in overrides:
        fits = override.lstrip("+").startswith(COMPONENTS)
        require(fits, f"tritraining.{name}", override, f"a teacher sets {', '.join(COMPONENTS)}")
    roots, allowed = final.decoder.single_root, ",".join(final.scorer.columns)
    shared = [f"decoder.single_root={roots}", f"scorer.columns=[{allowed}]"]
    params, settings = composed([*shared, *overrides])
    check_components(**settings.components)
    return settings, {key: value for key, value in params.items() if key.startswith(COMPONENTS)}
