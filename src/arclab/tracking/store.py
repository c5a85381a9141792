"""Opening the MLflow store: a SQLite file here, or what MLFLOW_TRACKING_URI names."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request, verify_rest_response
from mlflow.utils.validation import MAX_TAG_VAL_LENGTH

from arclab.errors import ArclabError
from arclab.tracking import local

CONNECT_SECONDS = 5
PAGE_SIZE = 500
CONTINUED = ".continued."  # in the keys of the later parts of a long tag


def client() -> MlflowClient:
    """An MLflow client of a store that exists and has answered."""
    uri = tracking_uri()
    with explained(f"cannot open the MLflow store {uri}"):
        return _open(uri)


def tracking_uri() -> str:
    """The store's address. It may hold a password: show it only through `without_passwords`."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{local.DATABASE}"
    # MLflow keeps one connection per address, so a relative one would outlive a change of folder.
    return re.sub(r"^sqlite:///(?!/)", lambda _: f"sqlite:///{local.escaped(Path.cwd())}/", uri)


def without_passwords(text: str) -> str:
    """The text with the password of every address in it hidden.

    >>> without_passwords("https://ann:secret@example.org")
    'https://ann:***@example.org'
    """
    text = re.sub(r"(://[^\s:/]*:)\S*@", r"\1***@", text)
    return re.sub(r"(?i)\b(password|pwd)=[^\s&;]+", r"\1=***", text)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn whatever MLflow, a database driver or an artifact store raises into an `ArclabError`.

    Args:
        failure: how the message begins. The first line of the cause follows.
    """
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ArclabError(without_passwords(f"{failure}: {cause}")) from None


@cache
def _open(uri: str) -> MlflowClient:
    if uri.startswith(("http:", "https:")):
        return _open_server(uri)
    if database := _sqlite_file(uri):
        local.create_if_missing(database)
        store = MlflowClient(uri)  # first, since it checks the tables
        local.follow_folder(database)
        return store
    if uri.startswith(("postgresql", "mysql")):  # MLflow would try these for 100 seconds
        probe = sqlalchemy.create_engine(uri, connect_args={"connect_timeout": CONNECT_SECONDS})
        probe.connect().close()
        probe.dispose()
    return MlflowClient(uri)


def _sqlite_file(uri: str) -> Path | None:
    return Path(str(sqlalchemy.make_url(uri).database)) if uri.startswith("sqlite:///") else None


def _open_server(uri: str) -> MlflowClient:
    # MLflow and its HTTP library quote the address in their messages, so it loses its login.
    address = urlsplit(uri)
    host = address.netloc.rpartition("@")[2]
    if address.password is not None:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(address.username or "")
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(address.password)
        uri = address._replace(netloc=host).geturl()
    # The client's methods take no time limit of their own.
    endpoint = "/api/2.0/mlflow/experiments/search?max_results=1"
    login = get_default_host_creds(uri)
    answer = http_request(login, endpoint, "GET", max_retries=0, timeout=CONNECT_SECONDS)
    if answer.status_code == 403 and "Host header" in answer.text:
        raise ArclabError(f"it refuses that name; start the server with --allowed-hosts {host}")
    verify_rest_response(answer, endpoint)
    return MlflowClient(uri)


def experiment_id(store: MlflowClient, name: str) -> str:
    """The id of the MLflow experiment of this name, which is created if there is none."""
    if store.get_experiment_by_name(name) is None:
        try:
            store.create_experiment(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another process was faster
                raise
        if database := _sqlite_file(store.tracking_uri):
            local.follow_folder(database)
    experiment = store.get_experiment_by_name(name)
    assert experiment is not None
    if experiment.lifecycle_stage == "deleted":
        raise ArclabError(
            f"the experiment {name!r} is deleted; choose another tracking.experiment, or bring it "
            f"back with `mlflow experiments restore --experiment-id {experiment.experiment_id}`"
        )
    return experiment.experiment_id


def split_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Tags within MLflow's limit of 8,000 characters: a longer value goes on under further keys."""
    size = MAX_TAG_VAL_LENGTH
    return {
        f"{key}{CONTINUED}{start // size}" if start else key: value[start : start + size]
        for key, value in tags.items()
        for start in range(0, len(value) or 1, size)
    }


def whole_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """A run's tags as they were before `split_tags`."""

    def rest(key: str) -> str:
        return "".join(takewhile(bool, (tags.get(f"{key}{CONTINUED}{i}", "") for i in count(1))))

    return {key: value + rest(key) for key, value in tags.items() if CONTINUED not in key}


def search(store: MlflowClient, experiment_ids: list[str], condition: str) -> Iterator[Run]:
    """Every run that meets an MLflow filter and is not deleted, newest first."""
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
