"""A checkpoint's architecture, as its config.json gives it."""

from pathlib import Path
from typing import Any, Literal

import pydantic

from arclab.encoders.transformer import hub
from arclab.errors import ArclabError

WORDS = "embeddings.word_embeddings.weight"


class Config(pydantic.BaseModel, frozen=True, protected_namespaces=()):
    """The settings of config.json that matter here, and the values of them that are supported."""

    model_type: Literal["bert", "roberta", "xlm-roberta", "camembert"]
    hidden_size: pydantic.PositiveInt = 768
    intermediate_size: pydantic.PositiveInt = 3072
    num_attention_heads: pydantic.PositiveInt = 12
    num_hidden_layers: pydantic.NonNegativeInt = 12
    max_position_embeddings: int = pydantic.Field(512, ge=16)
    hidden_act: Literal["gelu", "gelu_new", "gelu_pytorch_tanh", "relu"] = "gelu"
    layer_norm_eps: float = 1e-12
    pad_token_id: int | None = 1
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False

    @property
    def first_position(self) -> int:
        """RoBERTa's positions start after the padding index."""
        return 0 if self.model_type == "bert" else (self.pad_token_id or 0) + 1

    @property
    def positions(self) -> int:
        """The most pieces that are read at once, the two special ones included."""
        return min(self.max_position_embeddings - self.first_position, 512)

    def shapes(self, depth: int) -> dict[str, tuple[int, ...]]:
        """The tensors of the embeddings and the first `depth` layers. -1 is any size."""
        width, inner = self.hidden_size, self.intermediate_size
        modules: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (width,)}
        for number in range(depth):
            layer = f"encoder.layer.{number}."
            for name in ("self.query", "self.key", "self.value", "output.dense"):
                modules[f"{layer}attention.{name}"] = (width, width)
            modules[f"{layer}intermediate.dense"] = (inner, width)
            modules[f"{layer}output.dense"] = (width, inner)
            for name in ("attention.output", "output"):
                modules[f"{layer}{name}.LayerNorm"] = (width,)
        return {
            WORDS: (-1, width),
            "embeddings.position_embeddings.weight": (self.max_position_embeddings, width),
            "embeddings.token_type_embeddings.weight": (-1, width),
            **{f"{name}.weight": shape for name, shape in modules.items()},
            **{f"{name}.bias": shape[:1] for name, shape in modules.items()},
        }


def read_config(name: str, path: Path | None) -> Config:
    """The config of the encoder `name`, which is refused if it is not supported."""
    if path is None:
        raise ArclabError(f"encoder {name}: it has no {hub.CONFIG}")
    settings: dict[str, Any] = {"model_type": "bert"} | hub.read_json(path)  # the first had none
    try:
        config = Config(**settings)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise ArclabError(
            f"encoder {name}: only BERT, RoBERTa and XLM-R are supported, and its "
            f"{first['loc'][0]} is {first['input']!r}. {first['msg']}"
        ) from error
    if "AutoModel" in (settings.get("auto_map") or ()):
        raise ArclabError(f"encoder {name}: its architecture is its own code, which is never run")
    if config.hidden_size % config.num_attention_heads:
        raise ArclabError(f"{path}: num_attention_heads does not divide hidden_size")
    return config
