"""Handing the command line to Hydra, and getting errors back from it as one plain message."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException
from yaml import YAMLError

from arclab._support.signals import raising_on_sigterm
from arclab.cli.run import lifetime
from arclab.errors import ArclabError, unknown_setting

PACKAGE = Path(__file__).parents[2]
# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"

# The scorer that a neural learner selects for a decoder.
OmegaConf.register_new_resolver(
    "network_for", lambda decoder: "feedforward" if decoder.startswith("arc_") else "biaffine"
)


def launch(arguments: Sequence[str]) -> None:
    """Run the job or the sweep that Hydra's command-line `arguments` describe."""
    app = hydra.main(str(CONF), "config", version_base="1.3")(_task)
    with lifetime.of_command(), explained(), _command_line(arguments):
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


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, choice = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise ArclabError(str(error).partition("\n")[0]) from error
        choices = ", ".join(error.options)
        raise ArclabError(f"there is no {group} {choice!r}; choose from {choices}") from error
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        cause = error.__cause__
        if isinstance(cause, ConfigAttributeError) and isinstance(cause.parent_node, DictConfig):
            raise unknown_setting(str(cause.full_key), map(str, cause.parent_node)) from error
        raise ArclabError(str(error).strip()) from error
