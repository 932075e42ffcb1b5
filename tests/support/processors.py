"""Scripted x86 processors. Each answers as its driver under arch/x86/events does."""

import errno
import os
from dataclasses import dataclass

import pytest
from support.scripted import CACHE, HARDWARE, RAW, STAND_IN, Host, pmu_files, reads, refuse

CYCLES, INSTRUCTIONS, CACHE_REFERENCES, CACHE_MISSES, BRANCHES, BRANCH_MISSES = range(6)
STALLED_FRONTEND, STALLED_BACKEND = 7, 8
SECOND = 1_000_000_000
INTEL_FILES = {
    "format/event": "config:0-7",
    "format/umask": "config:8-15",
    "format/edge": "config:18",
    "format/inv": "config:23",
    "format/cmask": "config:24-31",
    "format/ldlat": "config1:0-15",
    "events/cpu-cycles": "event=0x3c",
    "events/instructions": "event=0xc0",
    "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
}


@dataclass
class Intel(Host):
    max_precise: int = 3
    pebs: tuple[int, ...] = (CYCLES, INSTRUCTIONS, BRANCHES)
    counters: int = 5
    held: int = 0

    def pmus(self):
        return pmu_files("cpu", RAW, INTEL_FILES | {"caps/max_precise": self.max_precise})

    def open_hardware(self, call):
        if call.type not in (HARDWARE, CACHE, RAW):
            return self.open_other(call)
        if call.precise_ip > self.max_precise:
            return refuse(errno.EOPNOTSUPP)
        if call.precise_ip and not (call.sample_period and self.has_pebs(call)):
            return refuse(errno.EINVAL)
        if call.type == HARDWARE and call.config in (STALLED_FRONTEND, STALLED_BACKEND):
            return refuse(errno.ENOENT)
        if call.members >= self.counters:
            return refuse(errno.EINVAL)
        return self.counter(call)

    def has_pebs(self, call):
        return call.config in self.pebs if call.type == HARDWARE else call.config == 0x1CD

    def counter(self, call):
        """The driver judges a group against an empty PMU, so one can open and never run."""
        if not self.held or call.sample_period:
            return STAND_IN
        fits = call.members < self.counters - self.held
        return reads(1000 * fits, SECOND, SECOND * fits)

    def open_other(self, call):
        return refuse(errno.ENOENT)


@dataclass
class Amd(Host):
    """The core PMU hands precise events to IBS, which samples cycles, and filters no mode."""

    vendor: str = "AuthenticAMD"

    def pmus(self):
        core = {"format/event": "config:0-7,32-35", "caps/max_precise": 0}
        return pmu_files("cpu", RAW, core) | pmu_files(
            "ibs_op", 11, {"format/cnt_ctl": "config:19"}
        )

    def open_hardware(self, call):
        if not call.precise_ip:
            return refuse(errno.EINVAL) if call.members >= 6 else STAND_IN
        if call.precise_ip > 2:
            return refuse(errno.EOPNOTSUPP)
        if (call.type, call.config) != (HARDWARE, CYCLES):
            return refuse(errno.ENOENT)
        if not call.sample_period or (call.sample_period % 16 and not call.freq):
            return refuse(errno.EINVAL)
        return refuse(errno.EINVAL) if call.exclude_kernel or call.exclude_user else STAND_IN


@dataclass
class Hybrid(Host):
    """A task spends `core_share` of a second on the large core, CPU 0, and the rest on CPU 1."""

    core_share: float = 0.75
    CORE, ATOM = RAW, 10

    def pmus(self):
        if os.cpu_count() < 2:
            pytest.skip("two types of core need two CPUs")
        large = INTEL_FILES | {"cpus": 0, "events/slots": "event=0x00,umask=0x4"}
        small = INTEL_FILES | {"cpus": 1}
        return pmu_files("cpu_core", self.CORE, large) | pmu_files("cpu_atom", self.ATOM, small)

    def open_hardware(self, call):
        pmu = (call.config >> 32 or self.CORE) if call.type in (HARDWARE, CACHE) else call.type
        if call.members >= 8:
            return refuse(errno.EINVAL)
        if call.cpu not in (-1, int(pmu == self.ATOM)):
            return refuse(errno.ENOENT)
        if call.sample_period or call.pid == 0:
            return STAND_IN
        running = int(SECOND * (self.core_share if pmu == self.CORE else 1 - self.core_share))
        return reads(running * (3 if pmu == self.CORE else 2), SECOND, running)
