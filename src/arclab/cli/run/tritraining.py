"""The steps of tri-training that come before the final parser, each as an MLflow run under it."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from arclab.cli.run.catalogue import composed
from arclab.cli.run.provenance import file_hash
from arclab.cli.run.settings import COMPONENTS, Settings
from arclab.data import Sentence, read, write
from arclab.data.treebanks import Treebank
from arclab.errors import ArclabError, require
from arclab.evaluation import score
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.tracking.runs import Run
from arclab.training import check_components
from arclab.training.tritraining import agreed

UNUSED = "unused"  # as `tritraining.text`: the sentences that data.train_fraction leaves out
Train = Callable[[Settings, Run], tuple[Parser, dict[str, float]]]

logger = logging.getLogger(__name__)


class Teachers:
    """Two parsers and their text, all checked before any training."""

    def __init__(self, settings: Settings, treebank: Treebank, needed: Sequence[str]) -> None:
        self.options, self.treebank = settings.tritraining, treebank
        self.experiment = settings.tracking.experiment
        self.teachers = {name: _teacher(name, settings) for name in ("first", "second")}
        (first, _), (second, _) = self.teachers.values()
        differ = first.components != second.components
        require(
            differ, "tritraining.second", self.options.second, "it should differ from the first"
        )
        if self.options.text == UNUSED:
            self.text_hash = hashlib.sha256("".join(map(str, treebank.unused)).encode()).hexdigest()
        else:
            self.text_hash = file_hash("tritraining.text", self.options.text or "")
        if not list(islice(columns.checked(self._text(), needed), 1)):
            raise ArclabError(f"tritraining.text={self.options.text} holds no sentences")

    def teach(
        self, train: Train, final: Run, folder: Path
    ) -> tuple[list[Sentence], dict[str, float]]:
        """The model-labelled sentences, and what the final run should record about them."""
        tags = {"mlflow.parentRunId": final.id, "arclab.kind": "step"}
        parsers, seconds, dev = [], 0.0, self.treebank.dev
        for name, (settings, params) in self.teachers.items():
            title = f"{name} teacher {params['decoder']} {params['learner']}"
            with Run(self.experiment, title, params, tags) as run:
                parser, facts = train(settings, run)
                scores = score(dev, parser.parse(dev))
                run.log(facts | {"dev_uas": scores.uas, "dev_las": scores.las})
                parser.save(folder / name / "model")
                run.attach(folder / name, ["model"])
            parsers.append(parser)
            seconds += facts["train_seconds"]

        start, (first, second) = time.perf_counter(), parsers
        with Run(self.experiment, "agreement", {}, tags) as run:
            known = [*self.treebank.train, *dev, *self.treebank.test]
            sentences, facts = agreed(first, second, self._text(), known, self.options.max_words)
            write(sentences, folder / "agreed.conllu.gz")  # users' text stays out of the store
            run.log(facts)
        message = (
            "The teachers agree on %(agreement_rate).1f%% of %(unlabelled_sentences)d sentences."
        )
        logger.info(message, facts)
        return sentences, facts | {"teacher_seconds": seconds + time.perf_counter() - start}

    @property
    def _path(self) -> Path:
        return Path(self.options.text or "").expanduser()

    def _text(self) -> Iterator[Sentence]:
        return (
            iter(self.treebank.unused)
            if self.options.text == UNUSED
            else read(self._path, "either")
        )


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
