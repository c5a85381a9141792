import os
from pathlib import Path

import pytest

from arclab.errors import ArclabError
from arclab.tracking import client
from arclab.tracking.store import without_passwords


def test_a_damaged_store_is_explained_and_left_alone():
    Path("mlflow.db").write_text("not a database " * 100)
    with pytest.raises(ArclabError, match=r"cannot open the MLflow store .*not a database"):
        client()
    assert Path("mlflow.db").read_text() == "not a database " * 100


@pytest.mark.parametrize("scheme", ["http", "postgresql"])
def test_an_unreachable_store_is_reported_without_its_password(scheme, unused_port):
    os.environ["MLFLOW_TRACKING_URI"] = f"{scheme}://ann:s3cret@127.0.0.1:{unused_port}/db"
    with pytest.raises(ArclabError, match=r"cannot open .*ann:\*\*\*@127") as error:
        client()
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("at https://ann:p@ss:w/d@host/x now", "at https://ann:***@host/x now"),
        ("mysql://host/db?password=abc&user=ann", "mysql://host/db?password=***&user=ann"),
        ("http://host:5000/path", "http://host:5000/path"),
    ],
)
def test_passwords_are_hidden(text, hidden):
    assert without_passwords(text) == hidden
