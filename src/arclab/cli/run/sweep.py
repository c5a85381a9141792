"""A sweep: one MLflow parent run, a child for each job, and a report at the end."""

import gc
import json
import logging
import math
import os
import traceback
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from arclab._support.compilation import limit_compiled_code
from arclab._support.signals import Terminated
from arclab.cli.run import lifetime, provenance, search
from arclab.cli.run.composing import resolve
from arclab.cli.run.job import Job, start_run
from arclab.cli.run.resuming import advising
from arclab.cli.run.settings import Reporting, Tracking, build
from arclab.errors import ArclabError
from arclab.learners import checkpoints
from arclab.tracking.runs import Run, end_status
from arclab.tracking.sweeps import close_dead_jobs, job_statuses, log_datasets, reuse_finished

logger = logging.getLogger(__name__)
PARENT = "ARCLAB_SWEEP_ID"
PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


class SweepCallback(Callback):
    """The Hydra callback that starts a sweep's record, and has it completed however it ends."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Open the parent run before any job starts, so jobs never race to create the store."""
        with lifetime.errors_passing_hydra():
            parent_id = lifetime.hold_until_command_ends(_parent_run(config))
            # Every launcher composes each job's config with these overrides, on whatever machine.
            config.hydra.overrides.hydra.append(f"++hydra.job.env_set.{PARENT}='{parent_id}'")
            if search.is_search(config.hydra):
                search.launch_defaults(config, provenance.typed(config.hydra), run_job)


def run_job(config: DictConfig) -> float:
    """Run one job of a sweep, and return its objective.

    A failure gives NaN, since an exception would end the whole sweep. But the sweepers that have
    a `max_failure_rate` cannot take NaN, and count an exception as a failed trial.
    """
    hydra: Any = HydraConfig.get()
    parent_id = hydra.job.env_set[PARENT]
    try:
        with chdir(hydra.runtime.cwd):
            return _run_or_reuse(config, parent_id, hydra.job.num)
    except BrokenPipeError:
        raise SystemExit(1) from None
    except Exception as error:
        is_bug = not isinstance(error, ArclabError)
        logger.error("Job %d failed: %s", hydra.job.num, error, exc_info=is_bug)
    except Terminated:
        if not lifetime.in_worker():
            raise
        logger.error("Job %d was terminated", hydra.job.num)
    finally:
        limit_compiled_code()
        gc.collect()  # free this job's weights before the next one starts
    # The fault may be that MLflow cannot be told, and a job's result never reaches the callback.
    with suppress(OSError):
        Path(hydra.runtime.cwd, hydra.sweep.dir, f".failed-{parent_id}.{hydra.job.num}").touch()
    if "max_failure_rate" in hydra.sweeper:
        raise ArclabError(f"job {hydra.job.num} failed")
    return math.nan


def _run_or_reuse(config: DictConfig, parent_id: str, number: int) -> float:
    tags = {"mlflow.parentRunId": parent_id, "arclab.job": str(number)}
    try:
        job = Job(config)
    except Exception:
        # A job that cannot even start gets a run too, so that the report lists it.
        unresolved: Any = OmegaConf.to_container(config)
        params = provenance.parameters(unresolved, HydraConfig.get().runtime.choices)
        with start_run(str(config.tracking.experiment), params, tags):
            raise
    options = job.settings.sweep
    if options.skip_finished and (earlier := reuse_finished(parent_id, number, job.fingerprint)):
        logger.info("Skipped: run %s has the same settings, data and code", earlier.info.run_id)
        return earlier.data.metrics[options.objective]
    return job.run(tags)


@contextmanager
def _parent_run(config: DictConfig) -> Iterator[str]:
    folder = Path(config.hydra.sweep.dir)
    advice = advising("hydra.sweep.dir", folder, "sweep.skip_finished=true")
    # JAX would give most of a GPU's memory to the first of the jobs that run side by side.
    in_turn = config.hydra.launcher._target_.endswith(".BasicLauncher")
    sharing = {} if in_turn or PREALLOCATE in os.environ else {PREALLOCATE: "false"}
    with _start_parent(config) as parent, advice, env_override(sharing):
        try:
            yield parent.id
        except Exception as error:
            _conclude(parent, folder, error)
        except BaseException as interruption:
            if not _submitted_jobs(interruption):  # those go on, and record their own end
                close_dead_jobs(parent, end_status(interruption))
            raise
        else:
            _conclude(parent, folder)
        if not config.checkpoints:
            checkpoints.remove(folder / "checkpoints")


def _start_parent(config: DictConfig) -> Run:
    tracking = build(Tracking, resolve(config.tracking), "tracking.")
    report = build(Reporting, resolve(config.report), "report.")
    overrides = provenance.typed(config.hydra)
    title = config.hydra.runtime.choices.get("experiment") or "sweep"
    tags = {
        "arclab.kind": "sweep",
        "arclab.overrides": json.dumps(overrides),
        "arclab.split": report.split,
        **({"arclab.baseline": json.dumps(report.baseline)} if report.baseline else {}),
        **({"arclab.steps": report.steps} if report.steps else {}),
        **(search.prepare(config) if search.is_search(config.hydra) else {}),
        **provenance.code_tags(),
    }
    name = " ".join([title, *provenance.notable_overrides(overrides)])
    return Run(tracking.experiment, name, {}, tags)


def _conclude(parent: Run, folder: Path, error: Exception | None = None) -> None:
    """Wait for the jobs, report those that finished, and raise unless all did.

    Args:
        parent: the sweep's run.
        folder: the sweep's folder.
        error: what the launcher or the sweeper raised, as when a job's process was killed.
    """
    submitted = _submitted_jobs(error) if error else []
    if submitted:
        logger.warning("A job has died; waiting for the others")
    for job in submitted:
        job.wait()
    statuses = {}
    for mark in list(folder.glob(f".failed-{parent.id}.*")):
        statuses[int(mark.suffix[1:])] = "FAILED"
        mark.unlink()
    close_dead_jobs(parent, "FAILED")
    statuses |= job_statuses(parent)
    finished = list(statuses.values()).count("FINISHED")
    total = max(len(statuses), len(submitted))  # a job may die before it has a run
    if finished:
        log_datasets(parent)
        _report(parent)
    failures = f"{total - finished} of {total} jobs failed"
    if submitted or isinstance(error, BrokenExecutor):
        raise ArclabError(f"{failures}; a job's process died, perhaps for lack of memory or time")
    if error and not search.is_about_failed_trials(error):
        raise error
    if finished < total:
        raise ArclabError(failures)


def _submitted_jobs(error: BaseException) -> list[Any]:
    """The jobs that submitit's launcher was waiting for when `error` stopped it.

    It raises at the first that dies, and keeps the others only in a local variable.
    """
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals["__name__"].endswith(".submitit_launcher") and "jobs" in frame.f_locals:
            return frame.f_locals["jobs"]
    return []


def _report(parent: Run) -> None:
    from arclab.report.sweep import report_sweep  # a single run never needs matplotlib

    try:
        parent.describe(report_sweep(parent.id))
    except ArclabError as error:
        logger.warning("No report: %s\nMake one with `arclab compare %s ...`.", error, parent.id)
    print(f"\nMLflow:  {parent.whereabouts()}", flush=True)
