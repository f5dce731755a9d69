"""`measure`: refuse what can be refused, sample, and write the record once."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from redbench.records.convert import dump, parse
from redbench.records.digest import digest
from redbench.records.errors import InputError, Interrupted
from redbench.records.profile import write_record
from redbench.records.reading import read_toml, shown
from redbench.records.text import counted, timestamp
from redbench.records.version import __version__
from redbench.registry.layout import find_registry
from redbench.runner.journal import Journal
from redbench.runner.loop import complete
from redbench.runner.measure.commands import Command, named, prepare, public_words, split_command
from redbench.runner.measure.drift import Watch
from redbench.runner.measure.protocol import MAX_SAMPLES, Protocol, Workload
from redbench.runner.measure.rows import rows_of, with_ratios
from redbench.runner.measure.sampler import Sampler
from redbench.runner.request import Listener
from redbench.runner.store import development_folder, folder_taken, new_run_name
from redbench.scoring.gates import worst
from redbench.scoring.host import this_host
from redbench.scoring.measurement import (
    MEASUREMENT_FILE,
    SAMPLES_FILE,
    Allowance,
    MeasuredWorkload,
    Measurement,
    Sample,
)
from redbench.subjects.variables import (
    minimal_environment,
    variable_digests,
)


def measure(
    protocol: Protocol | Path | str | None = None,
    *,
    commands: Sequence[str | Sequence[str]] = (),
    samples: int | None = None,
    allow: Sequence[Allowance] = (),
    expected_exit: int | None = None,
    timeout_s: float | None = None,
    out: Path | str | None = None,
    root: Path | str | None = None,
    listener: Listener | None = None,
) -> Measurement:
    """Measure a protocol's workloads, or commands, each a line to split or a list of words.

    The record is stored in `out`, or else under its `name` in results/runs. It is returned also if
    it is invalid or misses a limit: read `passed`. `allow`, `expected_exit` and `timeout_s` apply
    to each of `commands`.
    """
    registry, listener, name = find_registry(root), listener or Listener(), new_run_name()
    root, folder = registry.root, development_folder(registry, out, name)
    exempt = [registry.runs, folder]
    given = {"allow": allow or None, "expected_exit": expected_exit, "timeout_s": timeout_s}
    options = {field: value for field, value in given.items() if value is not None}
    if protocol is None:
        plan, where = _quick(commands, options, root), "--command"
        cwd, env = Path.cwd(), _own_environment(listener)
    elif commands or options:
        raise InputError(
            "a protocol declares its own workloads; drop it, or drop --command, --allow,"
            " --expected-exit and --timeout"
        )
    else:
        cwd, env = root, minimal_environment()
        if isinstance(protocol, Protocol):
            data, where = dump(protocol), "the protocol"
        elif not os.path.exists(protocol):
            raise InputError(
                f"{protocol}: no such protocol file; check the path, or put --command before it"
            )
        else:
            data, where = read_toml(Path(protocol)), shown(Path(protocol))
            exempt.append(Path(protocol))  # it cannot be part of the commit that it names
        plan = parse(Protocol, data, where)
    declared = None if protocol is None else _public_digest(plan, root)
    if samples is not None:
        if not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"--samples: expected 1 to {MAX_SAMPLES:,}, not {samples:,}")
        plan = evolve(plan, samples=samples)
    ready = []
    for key, workload in plan.workloads.items():
        place = "--" if protocol is None else f"{where}: workloads.{key}."
        ready.append(prepare(key, workload, where=place, root=root, cwd=cwd, env=env))
    watch = Watch(plan, [each.program for each in ready], root=root, where=where, exempt=exempt)

    started, interrupted = timestamp(), False
    with _claim(folder) as journal:
        sampler = Sampler(watch, journal, listener, cwd)
        try:
            complete(sampler.run(ready, plan.samples))
        except KeyboardInterrupt:
            interrupted = True
            sampler.invalidate("interrupted", None, "it was interrupted")
        journal.sync()
    sampler.look_for_drift(last=True)

    rows = rows_of(plan.workloads, sampler.samples)
    verdicts = [check.verdict for row in rows for check in row.checks]
    dirty = {path: file.fingerprint() for path, file in watch.dirty.items()}
    record = Measurement(
        name=name,
        redbench=__version__,
        started=started,
        host=this_host(),
        protocol=declared,
        environment="inherited" if protocol is None else "minimal",
        folder=os.path.relpath(cwd, root) if cwd.is_relative_to(root) else f".../{cwd.name}",
        head=watch.head,
        dirty=dirty if plan.pins_checkout else None,
        inputs={path: file.fingerprint() for path, file in watch.inputs.items()},
        samples=plan.samples,
        workloads={c.name: _described(c, watch, sampler.primes.get(c.name), root) for c in ready},
        valid=not sampler.problems,
        problems=tuple(sampler.problems.values()),
        verdict=worst(verdicts) if verdicts else None,
        rows=tuple(rows if sampler.problems else with_ratios(rows)),
    )
    write_record(folder / MEASUREMENT_FILE, record)
    if interrupted:
        kept = counted(sum(len(row.samples) for row in rows), "sample")
        raise Interrupted(f"interrupted; {kept} kept in {shown(folder)}")
    return record


def _quick(
    commands: Sequence[str | Sequence[str]], options: dict[str, Any], root: Path
) -> Protocol:
    if not commands:
        raise InputError("nothing to measure; give a protocol file, or --command 'PROGRAM ARGS'")
    if isinstance(commands, str):
        raise InputError("commands: expected a list, found text")
    argvs = [split_command(each) if isinstance(each, str) else each for each in commands]
    if not all(argvs):
        raise InputError("--command: it is empty; name a program and its arguments")
    workloads = [parse(Workload, {"command": argv, **options}, "--command") for argv in argvs]
    return parse(Protocol, {"workloads": dump(named(workloads, root))}, "--command")


def _own_environment(listener: Listener) -> dict[str, str]:
    """Leave out what /bin/sh drops too: it would cost the supervisor its exact peak memory."""
    if dropped := sorted(name for name in os.environ if not name.isidentifier()):
        listener.note(f"Not passed on, as no shell can spell their names: {', '.join(dropped)}")
    return {name: value for name, value in os.environ.items() if name.isidentifier()}


def _claim(folder: Path) -> Journal:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return Journal(folder / SAMPLES_FILE, create=True)
    except FileExistsError:
        raise folder_taken(folder) from None


def _public_digest(plan: Protocol, root: Path) -> str:
    """A digest over a short password would give it away."""
    workloads = {
        name: evolve(w, command=public_words(w, root), env=variable_digests(w.as_subject(), root))
        for name, w in plan.workloads.items()
    }
    return digest(evolve(plan, workloads=workloads))


def _described(
    command: Command, watch: Watch, prime: Sample | None, root: Path
) -> MeasuredWorkload:
    workload = command.workload
    return MeasuredWorkload(
        command=public_words(workload, root),
        executable=command.program.name,
        executable_sha256=str(watch.programs[command.program].before),
        expected_exit=workload.expected_exit,
        timeout_s=workload.timeout_s,
        allow=workload.allow,
        cache_env=workload.cache_env,
        env=variable_digests(workload.as_subject(), root),
        prime=prime,
    )
