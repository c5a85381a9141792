"""One job: check the config and the data, train, score, save and record."""

import json
import logging
import resource
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from arclab.cli.run import inputs, provenance, scoring
from arclab.cli.run.applying import inapplicable
from arclab.cli.run.composing import Composition, resolve
from arclab.cli.run.folder import METRICS, FolderTakenError, RunFolder
from arclab.cli.run.inheriting import inherit
from arclab.cli.run.resuming import advising, shown
from arclab.cli.run.settings import Settings, build
from arclab.cli.run.tritraining import Teachers
from arclab.data import Sentence
from arclab.data.mixing import filled_columns
from arclab.data.treebanks import NOTHING_SEEN
from arclab.encoders import Pretrained
from arclab.errors import require
from arclab.learners import checkpoints
from arclab.models.treebank import AddTreebank
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.tracking.identity import Identity
from arclab.tracking.runs import RECORD, Dataset, Run
from arclab.tracking.store import without_passwords
from arclab.training import Tags, Tokens, check_components, check_trees, train

LOG = "arclab.log"
HYDRA_FILES = (".hydra/config.yaml", ".hydra/hydra.yaml", ".hydra/overrides.yaml")

logger = logging.getLogger(__name__)


class Job:
    """A run whose settings and data are sound. Making one trains, writes and records nothing.

    Args:
        config: The config that Hydra composed for the current job.
    """

    def __init__(self, config: DictConfig) -> None:
        self.hydra, self.composed = HydraConfig.get(), config
        self.is_alone = self.hydra.mode == RunMode.RUN  # else it is one of a sweep
        overrides = provenance.typed(self.hydra)
        composition = Composition(resolve(config), dict(self.hydra.runtime.choices))
        self.start_from = None
        if (path := composition.config.get("start_from")) is not None:
            self.start_from = Parser.load(Path(str(path)).expanduser())
            composition = inherit(self.start_from.settings, composition, overrides)
        self.config, self.params = composition.config, provenance.parameters(*composition)
        self.settings = settings = build(Settings, self.config)
        check_components(**settings.components)

        seen = self.start_from.seen if self.start_from else NOTHING_SEEN
        self.treebank = settings.data.load(seen)
        needed = self._check_data()
        if seen is None:
            logger.warning("The starting model is too old to tell if dev and test are new to it.")
        self.overlaps = self.treebank.overlaps(
            NOTHING_SEEN if seen is None else seen, settings.data.max_overlap
        )
        has_text = settings.tritraining.text is not None
        self.teachers = Teachers(settings, self.treebank, needed) if has_text else None

        idle = inapplicable(settings, self.params, overrides)
        self.tags = {
            **provenance.code_tags(),
            **self._data_tags(),
            **inputs.hashes(self.config, self.params, settings),
            **(self.teachers.hashes if self.teachers else {}),
            "arclab.inapplicable": json.dumps(idle),
        }
        self.identity = Identity(self.params, self.tags)
        self.fingerprint = self.identity.fingerprint

    def run(self, tags: Mapping[str, str] = {}) -> float:
        """Train, score, save and record, and return the sweep's objective.

        Args:
            tags: More MLflow tags, such as the sweep's id.
        """
        settings = self.settings
        tags = {**self.tags, "arclab.fingerprint": self.fingerprint, **tags}
        with (
            self._own_folder() as folder,
            start_run(settings.tracking.experiment, self.params, tags, self._datasets()) as run,
            advising("hydra.run.dir", folder.path) if self.is_alone else nullcontext(),
        ):
            shared = folder.path if self.is_alone else Path(self.hydra.sweep.dir)
            self._checkpoints = Path(settings.checkpoints or shared / "checkpoints")
            agreed, metrics = list[Sentence](), dict[str, float]()
            if self.teachers:
                agreed, metrics = self.teachers.teach(self._train, run, folder)
            parser, facts = self._train(settings, run, agreed)
            metrics |= facts | {f"{key}_overlap": each for key, each in self.overlaps.items()}
            metrics["train_seconds"] += metrics.get("teacher_seconds", 0)
            with folder.writing("model") as draft:
                parser.save(draft)
            punctuation = settings.evaluation.punctuation
            metrics |= scoring.evaluate(parser, self.treebank, self._given(), punctuation, folder)
            is_slow = isinstance(settings.encoder, Pretrained)
            speed = scoring.words_per_second(parser, self.treebank.dev, is_slow)
            metrics["parse_words_per_second"] = speed
            metrics["peak_memory_mb"] = _peak_memory_mb()
            folder.write_text("config.yaml", without_passwords(OmegaConf.to_yaml(self.config)))
            folder.write_text(METRICS, json.dumps(metrics, indent=2) + "\n")
            run.log(metrics)
            run.attach(folder.path, self._artifacts)
            if self.is_alone and not settings.checkpoints:
                checkpoints.remove(self._checkpoints)
            self._summarise(metrics, folder.path, run)
        return metrics[settings.sweep.objective]

    def _check_data(self) -> Sequence[str]:
        """Find faults now, not after training. The result is the columns that input must have."""
        treebank, settings = self.treebank, self.settings
        check_trees(treebank.train, treebank.dev + treebank.test, settings.decoder)
        has_input = settings.tokens == Tokens() or self._given() <= {"form"}
        advice = "raw text has no tags; add tags=predicted, or 'scorer.columns=[form]'"
        require(has_input, "tokens", self.params["tokens"], advice)
        needed = columns.relied_on(treebank.train, self._given())
        inherited = self.start_from.columns if self.start_from else ()
        for each in treebank.held_out.values():
            list(columns.checked(each.gold, list(dict.fromkeys([*needed, *inherited]))))
        return needed

    def _given(self) -> set[str]:
        """The columns of the gold data that the model reads."""
        if self.settings.tags != Tags():
            return {"form"}
        return set(self.settings.scorer.columns) & filled_columns(self.treebank.train)

    def _data_tags(self) -> dict[str, str]:
        treebank = self.treebank
        tags = {"arclab.treebank": treebank.name, "arclab.source_hash": treebank.source_hash}
        tags |= {f"arclab.{key}_hash": digest for key, digest in treebank.hashes().items()}
        for key, each in treebank.held_out.items():
            tags[f"arclab.set.{key}"] = each.name
            if each.pool_hash:
                tags[f"arclab.{key}_pool_hash"] = each.pool_hash
        return tags

    def _datasets(self) -> Iterator[Dataset]:
        sets = {key: (each.name, each.gold) for key, each in self.treebank.held_out.items()}
        for key, (name, gold) in {
            "train": (self.treebank.name, self.treebank.train),
            **sets,
        }.items():
            digest, files = self.tags[f"arclab.{key}_hash"], dict.fromkeys(s.source for s in gold)
            yield Dataset(key, name, digest, len(gold), sum(map(len, gold)), ", ".join(files))

    @property
    def _artifacts(self) -> list[str]:
        return ["model", *scoring.files_of(self.treebank), "config.yaml", METRICS]

    @contextmanager
    def _own_folder(self) -> Iterator[RunFolder]:
        """The claimed output folder. A sweep's job whose numbered folder is taken gets another."""
        results = [*self._artifacts, *HYDRA_FILES, *(Teachers.FILES if self.teachers else ())]
        keeps_checkpoints = self.is_alone and not self.settings.checkpoints
        growing = [LOG, RECORD] + ["checkpoints"] * keeps_checkpoints
        growing += Teachers.RECORDS if self.teachers else ()
        read = [*chain(*self.settings.data.files().values()), *inputs.paths(self.params).values()]
        read += self.teachers.files if self.teachers else []
        path = Path(self.hydra.runtime.output_dir)
        with ExitStack() as stack:
            try:
                folder = RunFolder(path, self.fingerprint, results, growing)
                stack.enter_context(folder.claimed(read))
            except FolderTakenError:
                if self.is_alone:
                    raise
                path = path.with_name(f"{path.name}-{self.fingerprint[:8]}")
                folder = RunFolder(path, self.fingerprint, results, growing)
                stack.enter_context(folder.claimed(read))
            # Hydra itself would write these before the folder is known to be free.
            records: list[Any] = [
                self.composed,
                HydraConfig.instance().cfg,
                self.hydra.overrides.task,
            ]
            for name, record in zip(HYDRA_FILES, records, strict=True):
                folder.write_text(name, without_passwords(OmegaConf.to_yaml(record)))
            with _logging_to(path / LOG):
                yield folder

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
            tokens=settings.tokens if parts is settings else Tokens(),
            treebank=self._default_treebank(),
            identity=self.identity.checkpoint_key,
            checkpoints=self._checkpoints,
            seed=settings.seed,
            punctuation=settings.evaluation.punctuation,
            log=run.log,
        )

    def _default_treebank(self) -> str | None:
        """With the treebank feature, the treebank of a sentence that names none."""
        if self.settings.data.treebank_feature:
            return self.treebank.train[0].comment("treebank")
        earlier = self.start_from.find(AddTreebank) if self.start_from else None
        return earlier.default if earlier else None

    def _summarise(self, metrics: Mapping[str, float], folder: Path, run: Run) -> None:
        print(
            f"\n{scoring.table(metrics, self.treebank.held_out)}",
            f"\nTrained in {metrics['train_seconds']:.1f} s; "
            f"parses {metrics['parse_words_per_second']:,.0f} words/s.",
            f"Model:   {shown(folder) / 'model'}",
            f"MLflow:  {run.whereabouts()}\n",
            sep="\n",
            flush=True,
        )


def start_run(
    experiment: str,
    params: Mapping[str, str],
    tags: Mapping[str, str],
    datasets: Iterable[Dataset] = (),
) -> Run:
    """Start the MLflow run of the current Hydra job, named after its data and its overrides."""
    overrides = provenance.typed(HydraConfig.get())
    named = ("data", "data.treebank", "decoder", "learner")
    name = [tags.get("arclab.treebank", params["data"]), params["decoder"], params["learner"]]
    name += provenance.notable_overrides(overrides, named)
    if (test := tags.get("arclab.set.test", name[0])) != name[0]:
        name.append(f"on {test}")
    about = {"arclab.kind": "run", "arclab.overrides": json.dumps(overrides), "arclab.job": "0"}
    tags = {**about, **provenance.code_tags(), **tags}
    return Run(experiment, " ".join(name), params, tags, datasets)


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("[%(asctime)s][%(name)s][%(levelname)s] - %(message)s"))
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        handler.close()


def _peak_memory_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)  # bytes on macOS, else KiB
