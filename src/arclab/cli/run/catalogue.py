"""What Hydra's search path offers, and whether two of its components work together."""

from dataclasses import replace
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from arclab.cli.run.launch import CONF, explained
from arclab.cli.run.provenance import GROUPS, parameters
from arclab.cli.run.settings import Settings, build, resolve
from arclab.decoders import Decoder
from arclab.errors import ArclabError, require
from arclab.training import check_components


class Catalogue:
    def __init__(self, config_dir: str | None = None) -> None:
        folders = [Path(config_dir).absolute()] if config_dir else []
        require(all(map(Path.is_dir, folders)), "--config-dir", config_dir, "it is not a folder")
        self._composed: dict[tuple[str, ...], tuple[dict[str, str], Settings]] = {}
        self.overrides = [f"hydra.searchpath=['file://{folder}']" for folder in folders]
        with initialize_config_dir(str(CONF), version_base="1.3"):
            loader = GlobalHydra.instance().config_loader()
            self.options = {
                group: loader.get_group_options(
                    group, config_name="config", overrides=self.overrides
                )
                for group in (*GROUPS, "experiment")
            }

    def compose(self, *overrides: str) -> tuple[dict[str, str], Settings]:
        if overrides not in self._composed:
            with initialize_config_dir(str(CONF), version_base="1.3"):
                self._composed[overrides] = composed([*self.overrides, *overrides])
        return self._composed[overrides]

    def combine(self, decoder: str, learner: str) -> tuple[str, str]:
        """The scorer that the two get by default, and any reason why they do not combine."""
        try:
            # Composing is slow, and a scorer depends only on the kind of decoder.
            search = self.compose(f"decoder={decoder}")[1].decoder
            like = "eisner1" if isinstance(search, Decoder) else "arc_standard"
            params, settings = self.compose(f"decoder={like}", f"learner={learner}")
            check_components(**replace(settings, decoder=search).components)
        except ArclabError as error:
            return "", str(error).replace(decoder, "the decoder")
        return params["scorer"], ""


def composed(overrides: list[str]) -> tuple[dict[str, str], Settings]:
    """The parameters and the settings of the default config with these overrides."""
    with explained():
        whole = compose("config", overrides, return_hydra_config=True)
    config = resolve(OmegaConf.masked_copy(whole, [str(key) for key in whole if key != "hydra"]))
    settings = build(Settings, config)
    return parameters(config, whole.hydra.runtime.choices), settings
