"""What a sweep's parent run knows of its jobs."""

from collections import Counter
from collections.abc import Iterator

from mlflow import MlflowClient, entities

from arclab.tracking.runs import Run
from arclab.tracking.store import client, experiments, explained, search

REUSED = "arclab.reused"


def reuse_finished(parent_id: str, job: int, fingerprint: str) -> entities.Run | None:
    """Find a finished run with this fingerprint in the same experiment, to stand in for `job`."""
    store = client()
    with explained("MLflow cannot look for finished runs"):
        experiment_id = store.get_run(parent_id).info.experiment_id
        same = f"tags.`arclab.fingerprint` = '{fingerprint}' AND attributes.status = 'FINISHED'"
        for run in store.search_runs([experiment_id], same, max_results=1):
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
    """A sweep's jobs, in whichever experiments they were recorded."""
    return search(
        store, list(experiments(store).values()), f"tags.`mlflow.parentRunId` = '{parent_id}'"
    )


def settle_jobs(parent: Run, status_of_unfinished: str) -> Counter[str]:
    """Complete the record once no job is awaited, and count the jobs by status."""
    with explained("MLflow cannot complete the sweep's record"):
        reused = reused_runs(parent.store.get_run(parent.id))
        statuses = Counter({"FINISHED": len(reused)})
        for child in list(children(parent.store, parent.id)):
            status = child.info.status
            if status == "RUNNING":  # its process died without a word
                status = status_of_unfinished
                parent.store.set_terminated(child.info.run_id, status)
            statuses[status] += 1
    return statuses
