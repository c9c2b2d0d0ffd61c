# SPDX-License-Identifier: GPL-2.0
"""Which tests run on which machine. Each Boot is one guest."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Boot:
    machine: str
    programs: tuple[str, ...]  # globs on the names in /usr/libexec/detpmu/tests
    only: tuple[str, ...]  # globs on FIXTURE.VARIANT.TEST
    quirks: tuple[str, ...] = ()
    soaks: bool = False  # whether a soak runs it at full size

    @property
    def name(self) -> str:
        return "+".join([self.machine, *self.quirks])


KSELFTESTS = ("backends", "counts", "stops", "traces", "sequences", "invisible", "control", "self",
              "errors", "lifecycle", "hotplug")
WITH_CLI = (*KSELFTESTS, "cli-*")
# For a machine whose kernel and module another has put through everything.
SAME_ARCHITECTURE = ("backends", "counts", "stops", "traces", "sequences", "invisible", "self")

DIRECT = ("*.direct.*", "*.any.*")
STEP = ("*.step.*", "*.any.*")


def everything(machine: str, programs: tuple[str, ...], only: tuple[str, ...]) -> Boot:
    return Boot(machine, programs, only, soaks=True)


def exact(machine: str, *quirks: str) -> Boot:
    """A machine that differs from a fully tested one only in how its PMU is driven."""
    return Boot(machine, ("backends", "counts", "stops", "traces"),
                ("backend.any.*", "count.direct.@(loop|faults|syscalls|signals|traps|atomic)",
                 "stop.direct.random_positions", "skid.direct.distances_around_the_margin",
                 "trace.direct.@(syscalls|traps)"), quirks)


def late(machine: str) -> Boot:
    """Any stop may overshoot here, so only tests that allow for it can run."""
    return Boot(machine, ("backends", "counts", "stops"),
                ("backend.any.*", "count.direct.@(loop|syscalls)", "stop.direct.random_*"),
                ("late-pmi",))


def refused(machine: str, *quirks: str) -> Boot:
    return Boot(machine, ("backends",), ("backend.any.*",), quirks)


# The longest come first, so that the last two end together.
BOOTS = (
    everything("power9", WITH_CLI, (*DIRECT, "@(trace|sequence|invisible).step.*")),
    everything("amd", WITH_CLI, DIRECT),
    everything("g4", WITH_CLI, DIRECT),
    everything("intel", WITH_CLI, (*DIRECT, "stop.step.random_*")),
    everything("power10", SAME_ARCHITECTURE, (*DIRECT, "*.step.prefixed")),
    everything("power8", SAME_ARCHITECTURE, DIRECT),
    everything("nopmu", WITH_CLI, STEP),
    everything("g4-7400", KSELFTESTS, STEP),
    exact("intel", "hybrid"),
    exact("amd-v2", "speclockmap"),
    exact("intel-v2", "syscall-not-far", "firmware-counter"),
    exact("amd-legacy", "double-irq"),
    exact("power9", "sc-uncounted"),
    exact("g4", "sc-uncounted"),
    late("intel"),
    late("power9"),
    refused("intel-v1"),
    refused("intel-v6"),
    refused("intel", "rep-lost"),
    refused("amd", "x87"),
    refused("power9", "irq-counts"),
    refused("g4", "irq-counts"),
)
