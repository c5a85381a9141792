"""Handing the command line to Hydra, which calls back with each job's config."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.types import RunMode
from omegaconf import DictConfig

from arclab._support.signals import raising_on_sigterm
from arclab.cli.run import lifetime
from arclab.cli.run.composing import CONF, completed, explained


def launch(arguments: Sequence[str]) -> None:
    """Run the job or the sweep that Hydra's command-line `arguments` describe."""
    app = hydra.main(str(CONF), "config", version_base="1.3")(_task)
    with lifetime.of_command(), explained(), _command_line(completed(arguments)):
        app()


def _task(config: DictConfig) -> float:
    # Imported here, so that --help and mistyped keys need neither JAX nor MLflow.
    from arclab._support import programs
    from arclab.cli.run import job, sweep

    settings = HydraConfig.get()
    with raising_on_sigterm(), chdir(settings.runtime.cwd), programs.reusing():
        if settings.mode == RunMode.MULTIRUN:
            return sweep.run_job(config)
        with lifetime.errors_passing_hydra():
            return job.Job(config).run()


@contextmanager
def _command_line(arguments: Sequence[str]) -> Iterator[None]:
    """`hydra.main` reads sys.argv, and lets exceptions out only under HYDRA_FULL_ERROR."""
    original, sys.argv = sys.argv, ["arclab run", *arguments]
    try:
        with env_override({"HYDRA_FULL_ERROR": "1"}):
            yield
    finally:
        sys.argv = original
