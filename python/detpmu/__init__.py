# SPDX-License-Identifier: MIT
"""Stop a thread after exactly N instructions, and run a program under a schedule of your own.

    with detpmu.launch(["./program"]) as thread:
        stop = thread.run(until=1000)
"""
from .control import Info, Session, Thread, info, launch
from .counting import Counters, Counts, Sample, Samples, count, sample
from .errors import (CallError, Diverged, Error, Inexact, InexactWarning, Overshoot, RunError,
                     ScheduleError, Timeout, UsageError)
from .policy import Policy, Random, RoundRobin, Run, Step, Task, Turn
from .schedule import Schedule, Switch
from .scheduler import Result, Scheduler, replay
from .state import Registers, Stop

__all__ = [
    "CallError", "Counters", "Counts", "Diverged", "Error", "Inexact", "InexactWarning", "Info",
    "Overshoot", "Policy", "Random", "Registers", "Result", "RoundRobin", "Run", "RunError",
    "Sample", "Samples", "Schedule", "ScheduleError", "Scheduler", "Session", "Step", "Stop",
    "Switch", "Task", "Thread", "Timeout", "Turn", "UsageError", "count", "info", "launch",
    "replay", "sample",
]
