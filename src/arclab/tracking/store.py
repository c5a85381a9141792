"""Opening the MLflow store: a SQLite file here, or what MLFLOW_TRACKING_URI names."""

import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

import mlflow
import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from platformdirs import user_cache_path

from arclab._support.atomic import replacing
from arclab.errors import ArclabError

CONNECT_SECONDS = 5
PAGE_SIZE = 500


def client() -> MlflowClient:
    """A client of a store that exists and has answered."""
    uri = tracking_uri()
    with explained(f"cannot open the MLflow store {uri}"):
        return _open(uri)


def tracking_uri() -> str:
    """The store's address. It may hold a password: show it only through `without_passwords`."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"
    # MLflow keeps one connection per address, so a relative one would outlive a change of folder.
    return re.sub(r"^sqlite:///(?!/)", lambda _: f"sqlite:///{_escaped(Path.cwd())}/", uri)


def without_passwords(text: str) -> str:
    text = re.sub(r"(://[^\s:/]*:)\S*@", r"\1***@", text)
    return re.sub(r"(?i)\b(password|pwd)=[^\s&;]+", r"\1=***", text)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn whatever MLflow, a database driver or an artifact store raises into one message."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ArclabError(without_passwords(f"{failure}: {cause}")) from None


@cache
def _open(uri: str) -> MlflowClient:
    if uri.startswith(("http:", "https:")):
        return _open_server(uri)
    if uri.startswith("sqlite:///"):
        _create_if_missing(Path(str(sqlalchemy.make_url(uri).database)))
    elif uri.startswith(("postgresql", "mysql")):  # MLflow would try these for 100 seconds
        probe = sqlalchemy.create_engine(uri, connect_args={"connect_timeout": CONNECT_SECONDS})
        probe.connect().close()
        probe.dispose()
    return MlflowClient(uri)


def _open_server(uri: str) -> MlflowClient:
    # MLflow and its HTTP library quote the address in their messages, so it loses its login.
    address = urlsplit(uri)
    if address.password is not None:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(address.username or "")
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(address.password)
        uri = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    store = MlflowClient(uri)
    impatient = {
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": str(CONNECT_SECONDS),
    }
    with patch.dict(os.environ, impatient):
        store.search_experiments(max_results=1)
    return store


def _create_if_missing(database: Path) -> None:
    """Create a SQLite store whole, so that neither a second process nor Ctrl-C leaves half of one.

    MLflow takes over a second to migrate a new database, so an empty one is kept to copy.
    """
    if database.exists():
        return
    template = user_cache_path("arclab") / f"empty-mlflow-{mlflow.__version__}.db"
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"):
        if database.exists():
            return
        with replacing(database) as draft:
            if template.exists():
                shutil.copyfile(template, draft)
            else:
                _create_empty(draft)
                with suppress(ArclabError), replacing(template) as copy:  # it may be read-only
                    shutil.copyfile(draft, copy)


def _create_empty(database: Path) -> None:
    MlflowClient(f"sqlite:///{_escaped(database)}")
    # The Default experiment names this folder for its artifacts. MLflow adds it again on opening.
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("DELETE FROM experiments")


def _escaped(path: Path) -> str:
    return str(path).replace("%", "%25").replace("?", "%3F")


def search(store: MlflowClient, experiment_ids: list[str], condition: str) -> Iterator[Run]:
    """Every match, newest first."""
    return _all_pages(partial(store.search_runs, experiment_ids, condition))


def experiments(store: MlflowClient) -> dict[str, str]:
    """The id of every experiment, by name."""
    return {each.name: each.experiment_id for each in _all_pages(store.search_experiments)}


def _all_pages(method: Callable[..., Any]) -> Iterator[Any]:
    """Every result of one of the client's `search_` methods."""
    token = None
    while True:
        with explained("MLflow cannot search its store"):
            page = method(max_results=PAGE_SIZE, page_token=token)
        yield from page
        if not (token := page.token):
            return
