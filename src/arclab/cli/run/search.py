"""A hyperparameter search: a sweep whose jobs are trials chosen by Hydra's Optuna sweeper."""

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

MINIMISED = ("train_seconds",)


def is_search(hydra: DictConfig) -> bool:
    """Whether the `hydra` section of a config chooses the Optuna sweeper."""
    return "optuna" in hydra.sweeper._target_


def is_about_failed_trials(error: Exception) -> bool:
    """Whether this is what Optuna raises once all the trials, or a grid's last, have failed."""
    return any(words in str(error) for words in ("No trials are completed", "`Study.stop`"))


def prepare(config: DictConfig) -> dict[str, str]:
    """Set the sweeper's direction and its patience with failures, and return the search's tags."""
    sweeper, objective = config.hydra.sweeper, str(config.sweep.objective)
    # The plug-in's defaults would seek the lowest LAS, and stop at the first trial that fails.
    sweeper.direction = "minimize" if objective in MINIMISED else "maximize"
    sweeper.max_failure_rate = sweeper.max_failure_rate or 1.0
    return {"arclab.search": objective, "arclab.defaults_job": str(sweeper.n_trials)}


def launch_defaults(config: DictConfig, overrides: list[str], task: TaskFunction) -> None:
    """Run the job that the trials are compared with: no searched setting is changed in it.

    Args:
        config: the search's config. The job takes the number after that of the last trial.
        overrides: those of the command line.
        task: what runs a job.
    """
    sweeper, loader = config.hydra.sweeper, GlobalHydra.instance().config_loader()
    space = [f"{key}={values}" for key, values in (sweeper.params or {}).items()]
    parsed = OverridesParser.create().parse_overrides([*space, *overrides])
    last = {override.get_key_element(): override for override in parsed}
    fixed = [str(each.input_line) for each in last.values() if not each.is_sweep_override()]
    launcher = Plugins.instance().instantiate_launcher(
        HydraContext(loader, Callbacks(config)), task, config
    )
    launcher.launch([fixed], initial_job_idx=sweeper.n_trials)
