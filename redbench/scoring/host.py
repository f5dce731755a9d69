"""The machine that a time was measured on."""

import os
import sys
from functools import cache
from pathlib import Path

from attrs import frozen

from redbench.records.digest import digest


@frozen(kw_only=True)
class Host:
    id: str  # a digest stands in for the name
    system: str
    machine: str
    cpu: str
    cores: int
    memory_gib: int

    @property
    def kind(self) -> str:
        """Hosts of one kind may share a row of speed samples."""
        return (
            f"{self.system} {self.machine}, {self.cpu}, {self.cores} cores, {self.memory_gib} GiB"
        )


@cache
def this_host() -> Host:
    uname = os.uname()
    return Host(
        id=digest(uname.nodename)[:16],
        system=uname.sysname,
        machine=uname.machine,
        cpu=_cpu_model() or uname.machine,
        cores=os.cpu_count() or 1,
        memory_gib=round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
    )


def _cpu_model() -> str | None:
    if sys.platform == "darwin":
        import subprocess

        return subprocess.getoutput("/usr/sbin/sysctl -n machdep.cpu.brand_string")
    with Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        return next(models, None)
