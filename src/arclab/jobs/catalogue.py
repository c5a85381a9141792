"""What Hydra's search path offers, and whether two of its components work together."""

from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from arclab.errors import ArclabError, require
from arclab.jobs.launch import CONF, explained
from arclab.jobs.provenance import GROUPS
from arclab.jobs.settings import Settings, build, resolve
from arclab.training import check_components


class Catalogue:
    def __init__(self, config_dir: str | None) -> None:
        folders = [Path(config_dir).absolute()] if config_dir else []
        require(all(map(Path.is_dir, folders)), "--config-dir", config_dir, "it is not a folder")
        self.overrides = [f"hydra.searchpath=['file://{folder}']" for folder in folders]
        with initialize_config_dir(str(CONF), version_base="1.3"):
            loader = GlobalHydra.instance().config_loader()
            self.options = {
                group: loader.get_group_options(
                    group, config_name="config", overrides=self.overrides
                )
                for group in (*GROUPS, "experiment")
            }

    def combine(self, decoder: str, learner: str) -> tuple[str, str]:
        """The scorer that the two get by default, and any reason why they do not combine."""
        overrides = [*self.overrides, f"decoder={decoder}", f"learner={learner}"]
        with initialize_config_dir(str(CONF), version_base="1.3"):
            try:
                with explained():
                    config: Any = compose("config", overrides, return_hydra_config=True)
                scorer = config.hydra.runtime.choices.scorer
                config = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
                check_components(**build(Settings, resolve(config)).components)
            except ArclabError as error:
                return "", str(error).replace(decoder, "the decoder", 1)
        return scorer, ""
