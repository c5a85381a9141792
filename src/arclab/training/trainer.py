"""The one training loop, for every stage and every learner."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Int
from tqdm import tqdm

from arclab._support.compilation import in_32_bits
from arclab.data import Sentence
from arclab.data.batches import Corpus
from arclab.errors import ArclabError, require
from arclab.evaluation import base_relation, is_punctuation
from arclab.learners import Learner
from arclab.learners.base import Course
from arclab.learners.losses import LOSSES, Loss
from arclab.pipeline import columns
from arclab.stages.base import S, Trained
from arclab.training.checkpoints import Checkpoint, Checkpoints, Progress
from arclab.training.origins import Origin

Log = Callable[[dict[str, float], int], None]
Judge = Callable[[Trained[S]], dict[str, float]]  # scores on dev; the last one picks the epoch


@dataclass
class Trainer:
    train: Sequence[Sentence]
    dev: Sequence[Sentence]
    cost: Float[np.ndarray, " words"]  # of a mistake on each training word
    counts: Bool[np.ndarray, " dev_words"]  # the dev words that are scored
    seed: int
    log: Log
    checkpoints: Checkpoints
    facts: dict[str, float] = field(default_factory=dict)
    seconds_saved: float = 0.0  # by checkpoints
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(
        cls,
        train: Sequence[Sentence],
        dev: Sequence[Sentence],
        loss: Loss,
        punctuation: bool,
        seed: int,
        log: Log,
        folder: str | Path | None,
    ) -> "Trainer":
        cost = np.array([LOSSES[loss](word) for s in train for word in s.words], np.float32)
        counts = np.array([punctuation or not is_punctuation(w) for s in dev for w in s.words])
        require(any(counts), "evaluation.punctuation", False, "dev has no other words")
        checkpoints = Checkpoints(folder, (seed, punctuation, "".join(map(str, dev))))
        return cls(train, dev, cost, counts, seed, log, checkpoints)

    def corpora(self, attributes: Collection[str], labels: Sequence[str]) -> tuple[Corpus, Corpus]:
        """Train and dev, with their trees."""
        dev = list(columns.checked(self.dev, columns.relied_on(self.train, attributes)))
        train = Corpus.with_trees(self.train, attributes, labels)
        return replace(train, cost=self.cost), Corpus.with_trees(dev, attributes, labels)

    def judge_trees(self, labels: Sequence[str] = ()) -> Callable[..., dict[str, float]]:
        """A function from dev's predicted heads, and perhaps label numbers, to UAS and LAS."""
        gold_heads = np.array([head for sentence in self.dev for head in sentence.heads])
        gold = np.array([base_relation(label) for s in self.dev for label in s.labels])
        relations = np.array(list(map(base_relation, labels)))

        def scores(heads: Int[np.ndarray, " words"], numbers: Any = None) -> dict[str, float]:
            right = {"uas": heads == gold_heads}
            if numbers is not None:
                right["las"] = right["uas"] & (relations[numbers] == gold)
            return {name: 100 * float(each[self.counts].mean()) for name, each in right.items()}

        return scores

    @in_32_bits
    def fit(
        self, name: str, stage: S, learner: Learner, corpus: Corpus, judge: Judge[S] | None = None
    ) -> Trained[S]:
        """The stage at its best epoch or, with no judge, at its last."""
        corpus, start = stage.encode(corpus), time.perf_counter()
        first = Trained(stage, self.origin.weights(stage, self.seed))
        with self.checkpoints.next(name, first, learner, vars(corpus)) as checkpoint:
            progress = checkpoint.load(first.weights)
            self.seconds_saved += progress.seconds - (time.perf_counter() - start)
            for epoch, metrics in enumerate(progress.history, 1):
                self._log(name, metrics, epoch, judge)
            if not progress.is_finished:
                course = learner.course(first, corpus)
                progress = self._go_on(name, stage, course, judge, checkpoint, progress)
        if judge:
            self.facts[f"{name}_best_epoch"] = progress.best_epoch
        return Trained(stage, stage.place(progress.best))

    def _go_on(
        self,
        name: str,
        stage: S,
        course: Course,
        judge: Judge[S] | None,
        checkpoint: Checkpoint,
        progress: Progress,
    ) -> Progress:
        state, done = checkpoint.state(course.start), len(progress.history)
        style = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        options = {"bar_format": style, "leave": False, "disable": None}
        with tqdm(desc=name, initial=done, total=course.epochs + 1e-6, **options) as bar:
            for epoch in range(done, course.epochs):
                start, losses = time.perf_counter(), []
                for step in course.epoch(state, epoch, np.random.default_rng([self.seed, epoch])):
                    state = step.state
                    losses.append((step.share, step.loss))
                    bar.update(step.share)
                weights = course.weights(state)
                if not all(np.isfinite(np.asarray(w)).all() for w in jax.tree.leaves(weights)):
                    cause = f"the weights of the {name} are not finite after epoch {epoch + 1}"
                    raise ArclabError(f"{cause} (NaN or infinity); take smaller steps")
                scores = judge(Trained(stage, weights)) if judge else {}
                metrics = {"train_loss": sum(share * float(loss) for share, loss in losses)}
                metrics |= {f"dev_{key}": score for key, score in scores.items()}
                self._log(name, metrics, epoch + 1, judge)
                shown = (f"dev {key.upper()} {score:.2f}" for key, score in scores.items())
                bar.set_postfix_str(" ".join([f"epoch {epoch + 1}", *shown]))

                score = list(scores.values())[-1] if scores else 0
                progress = progress.after(metrics, score, weights, time.perf_counter() - start)
                progress.is_finished = epoch + 1 == course.epochs
                checkpoint.save(progress, state)
        return progress

    def _log(self, name: str, metrics: dict[str, float], epoch: int, judge: Judge | None) -> None:
        if judge:
            self.log({f"{name}/{key}": value for key, value in metrics.items()}, epoch)
