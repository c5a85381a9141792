"""What a sweep's parent run knows of its jobs."""

from collections.abc import Iterator

from mlflow import MlflowClient, entities
from mlflow.utils.validation import MAX_DATASETS_PER_BATCH

from arclab.tracking.runs import Run
from arclab.tracking.store import client, experiments, explained, search

REUSED = "arclab.reused"


def reuse_finished(parent_id: str, job: int, fingerprint: str) -> entities.Run | None:
    """Let an earlier run stand in for a job, if one has finished and is not deleted.

    Args:
        parent_id: the sweep's run. Only its experiment is searched.
        job: the job's number in the sweep.
        fingerprint: what the earlier run must have in common with the job.
    """
    store = client()
    with explained("MLflow cannot look for finished runs"):
        experiment_id = store.get_run(parent_id).info.experiment_id
        same = f"tags.`arclab.fingerprint` = '{fingerprint}' AND attributes.status = 'FINISHED'"
        for run in store.search_runs([experiment_id], same, entities.ViewType.ACTIVE_ONLY, 1):
            # A tag for each job, because jobs that run at once would overwrite a shared one.
            store.set_tag(parent_id, f"{REUSED}.{job}", run.info.run_id)
            return run
    return None


def reused_runs(sweep: entities.Run) -> dict[int, str]:
    """For each job that a sweep skipped, the id of the run that stands in for it."""
    return {
        int(key.removeprefix(f"{REUSED}.")): run_id
        for key, run_id in sweep.data.tags.items()
        if key.startswith(f"{REUSED}.")
    }


def children(store: MlflowClient, parent_id: str) -> Iterator[entities.Run]:
    """The run of each job that a sweep did not skip: its last, if a cluster requeued it."""
    seen = set(reused_runs(store.get_run(parent_id)))
    for run in _attempts(store, parent_id):
        if _job(run) not in seen:
            seen.add(_job(run))
            yield run


def close_dead_jobs(parent: Run, status: str) -> None:
    """Give this status to the runs whose processes died without a word. No job may be alive."""
    with explained("MLflow cannot complete the sweep's record"):
        for run in list(_attempts(parent.store, parent.id)):
            if run.info.status == "RUNNING":
                parent.store.set_terminated(run.info.run_id, status)


def job_statuses(parent: Run) -> dict[int, str]:
    """MLflow's status of each job that it knows of, by the job's number in the sweep."""
    with explained("MLflow cannot read the sweep's record"):
        reused = dict.fromkeys(reused_runs(parent.store.get_run(parent.id)), "FINISHED")
        return reused | {_job(run): run.info.status for run in children(parent.store, parent.id)}


def log_datasets(parent: Run) -> None:
    """Give a sweep its jobs' data sets, since MLflow's list of runs shows only the parent."""
    with explained("MLflow cannot complete the sweep's record"):
        inputs = {
            (each.dataset.name, each.dataset.digest): each
            for run in children(parent.store, parent.id)
            for each in (run.inputs.dataset_inputs if run.inputs else ())
        }
        parent.store.log_inputs(parent.id, list(inputs.values())[:MAX_DATASETS_PER_BATCH])


def _job(run: entities.Run) -> int:
    return int(run.data.tags.get("arclab.job", 0))


def _attempts(store: MlflowClient, parent_id: str) -> Iterator[entities.Run]:
    """Newest first, in whichever experiments they were recorded."""
    condition = f"tags.`mlflow.parentRunId` = '{parent_id}'"
    return search(store, list(experiments(store).values()), condition)
