"""A store in a SQLite file: making one quickly, and keeping it whole when its folder moves."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow.store.model_registry.dbmodels.models import SqlModelVersion
from mlflow.store.tracking.dbmodels.models import SqlExperiment, SqlLoggedModel, SqlRun
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from platformdirs import user_cache_path
from sqlalchemy import NullPool, create_engine, select, update

from arclab._support.atomic import replacing
from arclab.errors import ArclabError

DATABASE, ARTIFACTS = "mlflow.db", "mlruns"  # MLflow's default names
# The columns in which MLflow keeps absolute paths. Its client has no way to change them.
LOCATIONS: tuple[Any, ...] = (
    SqlExperiment.artifact_location,
    SqlRun.artifact_uri,
    SqlLoggedModel.artifact_location,
    SqlModelVersion.source,
    SqlModelVersion.storage_location,
)
LOCATION = re.compile(rf"(?:file://)?(?P<folder>(?:/.*)?)/(?P<rest>{ARTIFACTS}/\d+(?:/.*)?)", re.S)


def create_if_missing(database: Path) -> None:
    """Create an empty store whole, so that neither a second process nor Ctrl-C leaves half of one.

    MLflow takes over a second to migrate a new database, so an empty one is kept to copy.
    """
    if database.exists():
        return
    template = user_cache_path("arclab") / f"mlflow-{mlflow.__version__}.db"
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"):
        if database.exists():
            return
        with replacing(database) as draft:
            if template.exists():
                shutil.copyfile(template, draft)
            else:
                # The draft's folder is about to go, so every copy counts as a store that moved.
                SqlAlchemyStore(f"sqlite:///{escaped(draft)}", str(draft.parent / ARTIFACTS))
                with suppress(ArclabError), replacing(template) as copy:  # it may be read-only
                    shutil.copyfile(draft, copy)


def follow_folder(database: Path) -> None:
    """Point a store that was moved or copied at the artifacts that came with it.

    A run or a model follows only if its files are here. An experiment's location just says where
    later runs go, so it also follows if the old folder has gone or has a store of its own.
    """
    if not os.access(database, os.W_OK):
        return
    here = database.parent
    engine = create_engine(f"sqlite:///{escaped(database)}", poolclass=NullPool)
    with engine.begin() as connection:
        for column in LOCATIONS:
            for location in connection.scalars(select(column)).all():
                old = LOCATION.fullmatch(location or "")
                if not old or old["folder"] == escaped(here):
                    continue
                new, folder = here / old["rest"], Path(unquote(old["folder"]))
                left = not folder.exists() or (folder / DATABASE).exists()
                misread = old["folder"] == str(here)  # MLflow would decode a % in its name
                if new.exists() or (column.class_ is SqlExperiment and (left or misread)):
                    change = update(column.class_).where(column == location)
                    connection.execute(change.values({column: escaped(new)}))


def escaped(path: Path) -> str:
    """A path as part of an address, which SQLAlchemy and MLflow percent-decode."""
    return str(path).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
