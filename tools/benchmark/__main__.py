"""Time redbench beside its peers, and print Markdown tables. Needs the `bench` extra, GNU time
and hyperfine, and an idle machine. docs/performance.md has the figures and the method.
"""

import argparse
import os
import tempfile
from pathlib import Path

import jobs
import reference
import verbs

SECTIONS = {
    "reference": reference.cost,
    "latency": reference.latency,
    "gateway": reference.gateway,
    "trivial": jobs.trivial_subject,
    "digests": jobs.digests,
    "trec": jobs.stored_run,
    "bm25": jobs.bm25,
    "intervals": jobs.intervals,
    "measure": jobs.measure,
    "verbs": verbs.every_verb,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--sizes", nargs="+", type=int, default=verbs.SIZES, help="for verbs")
    parser.add_argument("--tasks", nargs="+", choices=verbs.TASKS, default=verbs.TASKS)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would double every start-up
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory(prefix="redbench-benchmark-") as scratch:
            os.environ["REDBENCH_CACHE"] = f"{scratch}/cache"
            chosen = (options.tasks, options.sizes) if name == "verbs" else ()
            SECTIONS[name](Path(scratch), *chosen)


if __name__ == "__main__":
    main()
