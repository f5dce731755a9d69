"""The speed samples of one trial."""

from collections.abc import Sequence
from itertools import pairwise

from redbench.tasks.bench import Reply
from redbench.tasks.ingestion.model import MAX_NAMES, Ingested, IngestionCase

_LATER = {
    "reopen": "reopen_s",
    "replay": "replay_s",
    "term": "resume_s:term",
    "kill": "resume_s:kill",
}


def trial_timings(
    case: IngestionCase, answer: Ingested, replies: Sequence[Reply]
) -> dict[str, list[float]]:
    by_step = dict(zip(answer.steps, replies, strict=True))
    initial = by_step["initial"]
    single: dict[str, float | None] = {
        "initial_cpu_s": initial.cpu_s,
        "initial_rss_bytes": initial.max_rss_bytes,
        "shutdown_s": initial.shutdown_s,
        "store_bytes": answer.store_bytes,
    }
    # The runner withholds events that a wait for the endpoint has shifted.
    if initial.events or not answer.reported_progress:
        single |= {
            name: _working_s(by_step[step]) for step, name in _LATER.items() if step in by_step
        }
        if ingest_s := _working_s(initial):
            single["ingest_s"] = ingest_s
            single["documents_per_s"] = case.documents / ingest_s
            single["mib_per_s"] = case.documents * case.document_bytes / 2**20 / ingest_s
    milestones = [event for event in initial.events if isinstance(event.fields.get("ready"), str)]
    single |= {f"ready_s:{event.fields['ready']}": event.at_s for event in milestones[:MAX_NAMES]}
    single |= {f"queue_peak_items:{name}": peak for name, peak in answer.queue_peaks.items()}
    samples = {name: [value] for name, value in single.items() if value is not None}
    commits = [event.at_s for event in initial.events if "stored" in event.fields]
    if len(commits) > 1:
        samples["batch_s"] = [later - earlier for earlier, later in pairwise(commits)]
    return samples


def _working_s(reply: Reply) -> float | None:
    """Return the time until the dump began, or all of it if the subject did not say when.

    One that says so and then goes on working has not said when.
    """
    for event in reversed(reply.events):
        if event.fields.get("phase") == "dump":
            return event.at_s
        if not event.fields.keys().isdisjoint(("stored", "admitted", "ready")):
            break
    return reply.wall_s
