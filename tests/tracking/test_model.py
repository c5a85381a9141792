import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import mlflow
import pandas
import pytest
from mlflow.exceptions import MlflowException
from packaging.requirements import Requirement

import arclab
from arclab.tracking import client
from arclab.tracking.runs import Run

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def logged():
    """The address of a logged parser."""
    os.environ["MLFLOW_TRACKING_URI"] = client().tracking_uri
    shutil.copytree(RELEASED / "eisner3", "out/model")
    with Run("e", "name", {}, {}) as run:
        run.attach(Path("out"), ["model"])
    return f"runs:/{run.id}/model"


@pytest.fixture(scope="module")
def documents(sample):
    """Texts, each with what the parser makes of it."""
    parser = arclab.load(RELEASED / "eisner3")
    texts = ["".join(map(str, sample.dev[start : start + 2])) for start in (0, 2)]
    return {text: "".join(map(str, parser.parse(text))) for text in texts}


def test_a_registered_model_parses_as_the_parser_does(logged, documents):
    mlflow.register_model(logged, "parser")
    model = mlflow.pyfunc.load_model("models:/parser/1")
    assert model.metadata.get_input_schema().input_names() == ["text"]
    parsed = model.predict(pandas.DataFrame({"text": [*documents, "", None]}))
    assert list(parsed["conllu"]) == [*documents.values(), "", ""]
    with pytest.raises(MlflowException, match=r"row 1: .*line 1"):
        model.predict(pandas.DataFrame({"text": ["", "1\tshort\t_\t_\t_\n"]}))


def test_the_weights_are_stored_once_with_requirements_and_no_pickle(logged):
    [weights] = Path("mlruns").rglob("weights.npz")
    added = set(os.listdir(weights.parent)) - set(os.listdir("out/model"))
    assert added == {"MLmodel", "python_env.yaml", "requirements.txt"}
    lines = (weights.parent / "requirements.txt").read_text().splitlines()
    assert {"arclab", "jax", "mlflow"} < {Requirement(line).name for line in lines}
    assert arclab.load(mlflow.artifacts.download_artifacts(logged, dst_path="copy"))


@pytest.mark.slow
def test_mlflow_serves_the_model(logged, documents, serve):
    mlflow.register_model(logged, "parser")
    service = serve(".", "models", "serve", "-m", "models:/parser/1", "--env-manager", "local")
    body = json.dumps({"inputs": {"text": list(documents)}}).encode()
    address = f"http://127.0.0.1:{service.port}/invocations"
    request = Request(address, body, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as answer:
        predictions = json.load(answer)["predictions"]
    assert [row["conllu"] for row in predictions] == list(documents.values())


SPARK = """
import json, sys
import mlflow
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
parse = mlflow.pyfunc.spark_udf(spark, sys.argv[1], result_type="string")
texts = spark.createDataFrame([(text,) for text in json.load(sys.stdin)], "text string")
rows = texts.withColumn("conllu", parse("text")).collect()
json.dump({row.text: row.conllu for row in rows}, open("parsed.json", "w"))
"""


@pytest.mark.slow
def test_spark_parses_a_table_of_documents(logged, documents):
    pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    local = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    texts = json.dumps(list(documents)).encode()
    subprocess.run([sys.executable, "-c", SPARK, logged], input=texts, env=local, check=True)
    assert json.loads(Path("parsed.json").read_text()) == documents
