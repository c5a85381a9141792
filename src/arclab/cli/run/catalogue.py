"""What Hydra's search path offers, and whether two of its components work together."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

from arclab.cli.run.composing import CONF, GROUPS
from arclab.errors import ArclabError, require

if TYPE_CHECKING:
    from arclab.cli.run.settings import Settings


class Catalogue:
    """The options of each config group. Listing them loads no JAX; composing them does.

    Args:
        config_dir: A folder of more configs.
    """

    def __init__(self, config_dir: str | None = None) -> None:
        folders = [Path(config_dir).absolute()] if config_dir else []
        require(all(map(Path.is_dir, folders)), "--config-dir", config_dir, "it is not a folder")
        self._composed: dict[tuple[str, ...], tuple[dict[str, str], Settings]] = {}
        self.overrides = [f"hydra.searchpath=['file://{folder}']" for folder in folders]
        with _hydra():
            loader = GlobalHydra.instance().config_loader()
            name = "config" if folders else None  # only `hydra.searchpath` needs a config composed
            options = {
                group: loader.get_group_options(group, config_name=name, overrides=self.overrides)
                for group in (*GROUPS, "experiment")
            }
        self.options = {group: names for group, names in options.items() if names}

    def compose(self, *overrides: str) -> tuple[dict[str, str], "Settings"]:
        """The parameters and the settings of the default config with these overrides."""
        from arclab.cli.run.settings import composed

        if overrides not in self._composed:
            with _hydra():
                self._composed[overrides] = composed([*self.overrides, *overrides])
        return self._composed[overrides]

    def combine(self, decoder: str, learner: str) -> tuple[str, str]:
        """The scorer that the two get by default, and any reason why they do not combine."""
        from arclab.training import check_components
        from arclab.transitions import TransitionSystem

        try:
            # Composing is slow, and a scorer depends only on the kind of decoder.
            search = self.compose(f"decoder={decoder}")[1].decoder
            like = "arc_standard" if isinstance(search, TransitionSystem) else "eisner1"
            params, settings = self.compose(f"decoder={like}", f"learner={learner}")
            check_components(**replace(settings, decoder=search).components)
        except ArclabError as error:
            return "", str(error).replace(decoder, "the decoder")
        return params["scorer"], ""


def _hydra() -> AbstractContextManager[object]:
    return initialize_config_dir(str(CONF), version_base="1.3")
