"""The one training loop, for every stage and every learner."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import equinox as eqx
import jax
import numpy as np
from tqdm import tqdm

from arclab._support.compilation import in_32_bits
from arclab.errors import ArclabError
from arclab.learners.base import Model, Optimisation, State
from arclab.learners.checkpoints import Checkpoints, Progress

Log = Callable[[dict[str, float], int], None]  # takes some metrics, and their epoch
Evaluate = Callable[[Model], dict[str, float]]  # scores on dev; the last one picks the epoch
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


@dataclass
class Trainer:
    """Runs the epochs of one stage after another, and keeps the record of a run.

    Args:
        seed: Decides the first weights and the order of the sentences.
        log: Gets each epoch's metrics.
        checkpoints: Where progress is kept.
        goes_on: The first weights are a trained model's, and so compete with each epoch's.
    """

    seed: int = 1
    log: Log = field(default=lambda metrics, epoch: None)
    checkpoints: Checkpoints = field(default_factory=lambda: Checkpoints(None, None))
    goes_on: bool = False
    facts: dict[str, float] = field(default_factory=dict)  # such as each stage's best epoch
    seconds_saved: float = 0.0  # by checkpoints

    @in_32_bits
    def fit(
        self, name: str, work: Optimisation[Model], evaluate: Evaluate[Model] | None = None
    ) -> Model:
        """The model at its best epoch on dev or, with nothing to `evaluate` it, at its last."""
        start = time.perf_counter()
        with self.checkpoints.next(name, (work.model, work.inputs)) as checkpoint:
            progress, state = checkpoint.load(work.model, work.start)
            self.seconds_saved += progress.seconds - (time.perf_counter() - start)
            done = len(progress.history)
            for epoch, metrics in enumerate(progress.history if evaluate else [], 1):
                self._log(name, metrics, epoch)
            if self.goes_on and evaluate and not done:
                progress = replace(progress, best_score=[*evaluate(work.model).values()][-1])

            options = {"bar_format": _BAR, "leave": False, "disable": None}
            with tqdm(desc=name, initial=done, total=work.epochs + 1e-6, **options) as bar:
                while not progress.is_finished:
                    progress, state = self._epoch(name, work, evaluate, progress, state, bar)
                    checkpoint.save(progress, state)
        if evaluate:
            self.facts[f"{name}_best_epoch"] = progress.best_epoch
        return progress.best

    def _epoch(
        self,
        name: str,
        work: Optimisation[Model],
        evaluate: Evaluate[Model] | None,
        progress: Progress,
        state: State,
        bar: tqdm,
    ) -> tuple[Progress, State]:
        start, done, losses = time.perf_counter(), len(progress.history), []
        for step in work.epoch(state, done, np.random.default_rng([self.seed, done])):
            state = step.state
            losses.append((step.share, step.loss))
            bar.update(step.share)
        model = work.result(state)
        if not all(
            np.isfinite(np.asarray(w)).all() for w in jax.tree.leaves(model) if eqx.is_array(w)
        ):
            cause = f"the weights of the {name} are not finite after epoch {done + 1}"
            raise ArclabError(f"{cause} (NaN or infinity); take smaller steps")

        scores = evaluate(model) if evaluate else {}
        metrics = {"train_loss": sum(share * float(loss) for share, loss in losses)}
        metrics |= {f"dev_{key}": score for key, score in scores.items()}
        if evaluate:
            self._log(name, metrics, done + 1)
        shown = (f"dev {key.upper()} {score:.2f}" for key, score in scores.items())
        bar.set_postfix_str(" ".join([f"epoch {done + 1}", *shown]))

        progress = progress.after(metrics, [0, *scores.values()][-1], model)
        seconds = progress.seconds + time.perf_counter() - start
        return replace(progress, seconds=seconds, is_finished=done + 1 == work.epochs), state

    def _log(self, name: str, metrics: dict[str, float], epoch: int) -> None:
        self.log({f"{name}/{key}": value for key, value in metrics.items()}, epoch)
