"""A parser as an MLflow model, for the registry, `mlflow models serve` and Spark.

Its folder is the parser's own, with MLflow's description added. Nothing in it is pickled: MLflow
imports this module, and calls `_load_pyfunc`.
"""

import json
import platform
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pandas
import yaml
from mlflow import MlflowClient, pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

import arclab
from arclab.errors import ArclabError

NAME = "model"
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("string", "text")]), outputs=Schema([ColSpec("string", "conllu")])
)
PINNED = ("mlflow", "jax", "jaxlib", "equinox", "numpy")  # arclab's own requirements give the rest


def log_model(store: MlflowClient, run_id: str, folder: Path) -> None:
    """Log a parser as the model of a run. A second call completes what the first left undone.

    Args:
        store: the client of the store that holds the run.
        run_id: the run that trained the parser.
        folder: what `Parser.save` wrote. It is left as it is.
    """
    run = store.get_run(run_id)
    if run.outputs and run.outputs.model_outputs:
        model_id = run.outputs.model_outputs[0].model_id
    else:
        model_id = store.create_logged_model(run.info.experiment_id, NAME, run_id).model_id
        store.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
    store.log_model_artifacts(model_id, str(folder))
    with TemporaryDirectory() as description:
        _describe(Path(description), Model(run_id=run_id, model_id=model_id, signature=SIGNATURE))
        store.log_model_artifacts(model_id, description)
    store.finalize_logged_model(model_id, "READY")


def _describe(folder: Path, model: Model) -> None:
    """`pyfunc.save_model` would copy the weights, and any uv project in the working folder."""
    pyfunc.add_to_model(model, loader_module=__name__, python_env="python_env.yaml")
    model.save(folder / "MLmodel")
    requirements = [_this_arclab(), *(f"{name}=={version(name)}" for name in PINNED)]
    (folder / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")
    environment = {
        "python": platform.python_version(),
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    (folder / "python_env.yaml").write_text(yaml.safe_dump(environment), encoding="utf-8")


def _this_arclab() -> str:
    """Where pip found arclab (PEP 610). The bare name might fetch another package from an index."""
    installed = distribution("arclab")
    if not (recorded := installed.read_text("direct_url.json")):
        return f"arclab=={installed.version}"
    origin = json.loads(recorded)
    address = urlsplit(origin["url"])
    url = origin["url"].replace(f"{address.username}:{address.password}@", "")
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return f"arclab @ {url}"


class ServedParser:
    """A parser behind MLflow's `python_function` interface.

    Args:
        folder: the downloaded model.
    """

    def __init__(self, folder: str) -> None:
        self.parser = arclab.load(folder)

    def predict(self, model_input: pandas.DataFrame) -> pandas.DataFrame:
        """Parse each row's `text`, which is whatever `Parser.parse` takes, into its `conllu`.

        A row without text has no trees.
        """
        trees = []
        for row, text in enumerate(model_input["text"].fillna("")):
            try:
                # Without the line's end, "notes.txt" would be refused as the name of a file.
                parsed = self.parser.parse(f"{text}\n") if text.strip() else []
            except ArclabError as error:
                raise MlflowException.invalid_parameter_value(f"row {row}: {error}") from None
            trees.append("".join(map(str, parsed)))
        return pandas.DataFrame({"conllu": trees}, index=model_input.index)


def _load_pyfunc(folder: str) -> ServedParser:
    return ServedParser(folder)
