"""A sweep: one MLflow parent run, a child for each job, and a report at the end."""

import gc
import json
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from arclab._support.signals import Terminated
from arclab.cli.run import lifetime, provenance
from arclab.cli.run.job import Job, start_run
from arclab.cli.run.resuming import advising
from arclab.cli.run.settings import Reporting, Tracking, build, resolve
from arclab.errors import ArclabError
from arclab.tracking.runs import Run, end_status
from arclab.tracking.sweeps import reuse_finished, settle_jobs
from arclab.training import checkpoints

logger = logging.getLogger(__name__)
PARENT = "ARCLAB_SWEEP_ID"


class SweepCallback(Callback):
    """Opens the parent run before any job starts, so jobs never race to create the store."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        with lifetime.errors_passing_hydra():
            parent_id = lifetime.hold_until_command_ends(_parent_run(config))
        # Every launcher composes each job's config with these overrides, on whatever machine.
        config.hydra.overrides.hydra.append(f"++hydra.job.env_set.{PARENT}='{parent_id}'")


def run_job(config: DictConfig) -> float:
    """One job's objective. A failure gives NaN: an exception would end the whole sweep."""
    number = HydraConfig.get().job.num
    try:
        return _run_or_reuse(config, HydraConfig.get().job.env_set[PARENT], number)
    except BrokenPipeError:
        raise SystemExit(1) from None
    except Exception as error:
        logger.error(
            "Job %d failed: %s", number, error, exc_info=not isinstance(error, ArclabError)
        )
    except Terminated:
        if not lifetime.in_worker():
            raise
        logger.error("Job %d was terminated", number)
    finally:
        gc.collect()  # free this job's weights before the next one starts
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
    with _start_parent(config) as parent, advice:
        try:
            yield parent.id
        except BaseException as error:
            statuses = settle_jobs(parent, end_status(error))
            # Such as a worker that ran out of memory.
            if statuses["FINISHED"] and isinstance(error, Exception):
                _report(parent)
            raise
        statuses = settle_jobs(parent, "FAILED")
        if statuses["FINISHED"]:
            _report(parent)
        if failed := statuses.total() - statuses["FINISHED"]:
            raise ArclabError(f"{failed} of {statuses.total()} jobs failed")
        if not config.checkpoints:
            checkpoints.remove(folder / "checkpoints")


def _start_parent(config: DictConfig) -> Run:
    tracking = build(Tracking, resolve(config.tracking), "tracking.")
    report = build(Reporting, resolve(config.report), "report.")
    overrides = list(config.hydra.overrides.task)
    title = config.hydra.runtime.choices.get("experiment") or "sweep"
    tags = {
        "arclab.kind": "sweep",
        "arclab.overrides": json.dumps(overrides),
        "arclab.split": report.split,
        **({"arclab.baseline": json.dumps(report.baseline)} if report.baseline else {}),
        **provenance.code_tags(),
    }
    name = " ".join([title, *provenance.notable_overrides(overrides)])
    return Run(tracking.experiment, name, {}, tags)


def _report(parent: Run) -> None:
    from arclab.report.sweep import report_sweep  # a single run never needs matplotlib

    try:
        report_sweep(parent.id)
    except ArclabError as error:
        logger.warning("No report: %s\nMake one with `arclab compare %s ...`.", error, parent.id)
    print(f"\nMLflow:  {parent.whereabouts()}", flush=True)
