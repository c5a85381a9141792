"""One job: check the config and the data, train, score, save and record."""

import json
import resource
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from arclab._support.atomic import replacing
from arclab.cli.run import provenance
from arclab.cli.run.resuming import advising
from arclab.cli.run.settings import Settings, build, resolve
from arclab.cli.run.tritraining import Teachers
from arclab.data import Sentence, write
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.evaluation.scores import tag_accuracy
from arclab.pipeline import columns, storage
from arclab.pipeline.parser import Parser
from arclab.tracking.runs import Run
from arclab.tracking.store import without_passwords
from arclab.training import PredictedTags, check_components, check_trees, checkpoints, train


class Job:
    """A job whose settings and data are sound. Making one trains and records nothing."""

    def __init__(self, config: DictConfig) -> None:
        hydra = HydraConfig.get()
        self.folder = Path(hydra.runtime.output_dir)
        self.is_alone = hydra.mode == RunMode.RUN  # else it shares its checkpoints with a sweep
        self.checkpoints = (self.folder if self.is_alone else Path(hydra.sweep.dir)) / "checkpoints"
        self.config = resolve(config)
        self.settings = build(Settings, self.config)
        check_components(**self.settings.components)
        self.treebank = self.settings.data.load()
        held_out = self.treebank.dev + self.treebank.test
        check_trees(self.treebank.train, held_out, self.settings.decoder)
        self._protect_inputs()
        needed = columns.relied_on(self.treebank.train, self.settings.scorer.columns)
        needed = () if isinstance(self.settings.tags, PredictedTags) else needed
        list(columns.checked(self.treebank.test, needed))  # now, not after training
        self.params = provenance.parameters(self.config, hydra.runtime.choices)
        self.hashes = self.treebank.hashes()
        self.start_from = self._earlier_model()
        if vectors := getattr(self.settings.scorer, "vectors", None):
            self.hashes["vectors"] = provenance.file_hash("scorer.vectors", vectors)
        self.teachers = None
        if self.settings.tritraining.text is not None:
            self.teachers = Teachers(self.settings, self.treebank, needed)
            self.hashes["unlabelled"] = self.teachers.text_hash
        self.fingerprint = provenance.fingerprint(self.params, self.hashes)

    def run(self, tags: Mapping[str, str] = {}) -> float:
        """Do the work, and return the objective."""
        tags = {
            "arclab.treebank": self.treebank.name,
            "arclab.fingerprint": self.fingerprint,
            **{f"arclab.{split}_hash": digest for split, digest in self.hashes.items()},
            **tags,
        }
        with start_run(self.settings.tracking.experiment, self.params, tags) as run, self._advice():
            agreed, metrics = list[Sentence](), dict[str, float]()
            if self.teachers:
                agreed, metrics = self.teachers.teach(self._train, run, self.folder / "tritraining")
            parser, facts = self._train(self.settings, run, agreed)
            metrics |= facts
            metrics["train_seconds"] += metrics.get("teacher_seconds", 0)
            parser.save(self.folder / "model")
            metrics |= self._evaluate(parser)
            metrics["peak_memory_mb"] = _peak_memory_mb()
            self._write("metrics.json", json.dumps(metrics, indent=2) + "\n")
            self._write("config.yaml", without_passwords(OmegaConf.to_yaml(self.config)))
            run.log(metrics)
            predictions = [f"{split}.conllu" for split in self.treebank.held_out]
            run.attach(self.folder, ["model", "gold", *predictions, "metrics.json", "config.yaml"])
        if self.is_alone and not self.settings.checkpoints:
            checkpoints.remove(self.checkpoints)
        print(self._summary(metrics, run), flush=True)
        return metrics[self.settings.sweep.objective]

    def _advice(self) -> AbstractContextManager[None]:
        """A sweep gives its own."""
        return advising("hydra.run.dir", self.folder) if self.is_alone else nullcontext()

    def _protect_inputs(self) -> None:
        outputs = {(self.folder / f"{split}.conllu").resolve() for split in self.treebank.held_out}
        for path in chain(*self.settings.data.files().values()):
            if path.resolve() in outputs:
                raise ArclabError(
                    f"predictions would overwrite {path}; choose another hydra.run.dir"
                )

    def _earlier_model(self) -> Parser | None:
        if self.settings.start_from is None:
            return None
        folder = Path(self.settings.start_from).expanduser()
        if folder.resolve() == (self.folder / "model").resolve():
            raise ArclabError(f"the new model would replace {folder}; choose another hydra.run.dir")
        model = Parser.load(folder)
        list(columns.checked(self.treebank.test, model.columns))
        self.hashes["start_from"] = storage.digest(folder)
        return model

    def _train(
        self, parts: Settings, run: Run, model_labelled: Sequence[Sentence] = ()
    ) -> tuple[Parser, dict[str, float]]:
        settings = self.settings
        return train(
            self.treebank.train,
            self.treebank.dev,
            **parts.components,
            model_labelled=model_labelled,
            start_from=self.start_from if parts is settings else None,  # and not for a teacher
            tags=settings.tags,
            checkpoints=settings.checkpoints or self.checkpoints,
            seed=settings.seed,
            punctuation=settings.evaluation.punctuation,
            log=run.log,
        )

    def _evaluate(self, parser: Parser) -> dict[str, float]:
        metrics = {}
        for split, gold in self.treebank.held_out.items():
            bare = [s.with_tags("_" * len(s)) for s in gold] if parser.tagger else gold
            predicted = parser.parse(bare)
            write(predicted, self.folder / f"{split}.conllu")
            write(gold, self.folder / "gold" / f"{split}.conllu.gz")
            scores = score(gold, predicted, punctuation=self.settings.evaluation.punctuation)
            metrics[f"{split}_uas"] = scores.uas
            metrics[f"{split}_las"] = scores.las
            metrics[f"{split}_exact"] = scores.exact
            if parser.tagger:
                metrics[f"{split}_upos"] = tag_accuracy(gold, predicted)
        start = time.perf_counter()
        parser.parse(self.treebank.dev)  # a second time, so that nothing is compiled
        seconds = time.perf_counter() - start
        return metrics | {"parse_words_per_second": sum(map(len, self.treebank.dev)) / seconds}

    def _write(self, name: str, text: str) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_text(text, encoding="utf-8")

    def _summary(self, metrics: Mapping[str, float], run: Run) -> str:
        rows = [
            f"{split:6}"
            + "".join(f"{metrics[f'{split}_{name}']:8.2f}" for name in ("uas", "las", "exact"))
            for split in self.treebank.held_out
        ]
        here = Path.cwd()
        folder = self.folder.relative_to(here) if self.folder.is_relative_to(here) else self.folder
        lines = [
            f"\n{'':6}{'UAS':>8}{'LAS':>8}{'exact':>8}",
            *rows,
            f"\nTrained in {metrics['train_seconds']:.1f} s; "
            f"parses {metrics['parse_words_per_second']:,.0f} words/s.",
            f"Model:   {folder / 'model'}",
            f"MLflow:  {run.whereabouts()}\n",
        ]
        return "\n".join(lines)


def start_run(experiment: str, params: Mapping[str, str], tags: Mapping[str, str]) -> Run:
    """Start the MLflow run of the current Hydra job."""
    overrides = list(HydraConfig.get().overrides.task)
    named = ("data", "data.treebank", "decoder", "learner")
    name = [tags.get("arclab.treebank", params["data"]), params["decoder"], params["learner"]]
    name += provenance.notable_overrides(overrides, named)
    about = {"arclab.kind": "run", "arclab.overrides": json.dumps(overrides), "arclab.job": "0"}
    return Run(experiment, " ".join(name), params, {**about, **provenance.code_tags(), **tags})


def _peak_memory_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)  # bytes on macOS, else KiB
