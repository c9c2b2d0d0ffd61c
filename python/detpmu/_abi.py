# SPDX-License-Identifier: MIT
"""The C headers, as far as the package uses them. python/check-abi holds all of this against them.

A constant NAME is DETPMU_NAME there, and a structure CamelCase is struct detpmu_camel_case.
"""
import ctypes
from ctypes import (Structure, Union, c_bool, c_char, c_char_p, c_int32, c_uint32, c_uint64,
                    c_void_p)
from typing import Any

FOREVER = 2**64 - 1
MAX_COUNT = 2**63 - 1
SINCE_UNKNOWN = 2**64 - 1
VALUE_LOST = 2**64 - 1
MAX_EVENTS = 16
NR_EVENTS = 9
FIRST_THREAD = 2
X86_NR_REGS = 19
PPC_NR_REGS = 36
CLOCK_AUTO = 2**32 - 1
THREAD_KILL_ON_CLOSE = 1 << 0
LAUNCH_FIXED_LAYOUT = 1 << 16
LAUNCH_RESET_SIGNALS = 1 << 17
RUN_MARGIN = 1 << 0
RUN_NOWAIT = 1 << 3
RUN_STEP = 1 << 6
STATE_PARKED = 1 << 0
STATE_MOVED = 1 << 1
SAMPLING_STEPS = 1 << 0
SAMPLE_MOVED = 1 << 0
SAMPLE_OVERSHOOT = 1 << 1
TURN_TRACE = 1 << 1
SCHED_STDIO = 1 << 1
SCHED_KEEP_KINDS = 1 << 2
SCHED_PLAN = 1 << 4
SETTING_PRIVATE_TMP = 1 << 0
SETTING_PRIVATE_NETWORK = 1 << 1
SETTING_REAL_WORLD = 1 << 2
HAS_PC = 1 << 0
HAS_DIGEST = 1 << 1
HAS_TIME = 1 << 2
HAS_LENGTH = 1 << 3

# Names by number. Each is a constant there, in capitals and after the prefix that it has below.
BACKENDS = ("auto", "direct", "shared", "step")
CLOCKS = ("instructions", "branches")
INCIDENTS = ("reached", "company", "calling", "faulting")
STANDINGS = ("runnable", "in-turn", "waiting", "gone")
REASONS = ("preempted", "blocked", "yielded", "executed", "exited", "input", "stalled")
ENDINGS = ("cut-off", "finished", "deadlock", "stopped", "continue")
STDIO_KINDS = ("pipe", "terminal", "file", "closed")
PREFIXES = {BACKENDS: "BACKEND_", CLOCKS: "CLOCK_", INCIDENTS: "", STANDINGS: "", REASONS: "",
            ENDINGS: "ENDING_", STDIO_KINDS: "STDIO_"}

C_TYPES: dict[str, Any] = {
    "void": None, "bool": c_bool, "int": ctypes.c_int, "uint32_t": c_uint32, "uint64_t": c_uint64,
    "size_t": ctypes.c_size_t, "ssize_t": ctypes.c_ssize_t, "void*": c_void_p, "char*": c_char_p,
}

# Each is its result and then its arguments. Here too the names lack their "detpmu_".
LIBDETPMU = {
    "strerror": "char* int",
    "exit_name": "char* uint32_t",
    "doubt_name": "char* uint32_t",
    "event_name": "char* uint32_t",
    "event_parse": "int char* size_t void*",
    "get_info": "int void*",
    "session_open_config": "int void* void*",
    "session_close": "void void*",
    "session_fd": "int void*",
    "session_backend": "uint32_t void*",
    "session_clock": "uint32_t void*",
    "session_fallback": "int void*",
    "session_profile": "int void* void*",
    "session_widen": "int void* uint32_t",
    "session_sample": "int void* void*",
    "session_next_sample": "int void* void*",
    "session_lost_samples": "uint64_t void*",
    "launch": "int void* void* void*",
    "thread_close": "void void*",
    "thread_fd": "int void*",
    "thread_state": "void* void*",
    "thread_run": "int void* void*",
    "thread_wait": "int void*",
    "thread_interrupt": "int void*",
    "thread_signal": "int void* int",
    "thread_detach": "int void*",
    "thread_child": "int void* void*",
    "thread_set_regs": "int void* void*",
    "thread_read": "ssize_t void* uint64_t void* size_t",
    "thread_write": "ssize_t void* uint64_t void* size_t",
    "thread_patch": "ssize_t void* uint64_t void* size_t",
    "counters_open": "void* char*",
    "counters_close": "void void*",
    "counters_thread": "void* void*",
    "thread_counts": "int void* void*",
}
LIBDETPMU_SCHED = {
    "outcome_name": "char* uint32_t",
    "sandbox_open": "int void* void* void*",
    "sandbox_message": "char* void*",
    "sandbox_hide": "int void* char*",
    "sandbox_close": "void void*",
    "snapshot_open": "int void*",
    "snapshot_close": "void void*",
    "sched_open": "int void* void*",
    "sched_run": "uint32_t void*",
    "sched_close": "void void*",
    "sched_message": "char* void*",
    "sched_halt": "void void*",
    "sched_summary": "void* void*",
    "sched_nr_runnable": "uint32_t void*",
    "sched_runnable": "uint32_t void* uint32_t",
    "sched_thread": "void* void* uint32_t",
    "writer_open": "int int void*",
    "writer_begin": "int void* void*",
    "writer_add": "int void* void*",
    "writer_end": "int void* uint32_t int",
    "writer_close": "void void*",
    "schedule_open": "int int void*",
    "schedule_setting": "void* void*",
    "schedule_next": "int void* void*",
    "schedule_ending": "uint32_t void* void*",
    "schedule_line": "uint64_t void*",
    "schedule_error": "char* void*",
    "schedule_close": "void void*",
    "inputs_open": "int int void* void*",
    "inputs_close": "void void*",
}
# By structure and member.
HOOKS = {
    "policy.choose": "void void* void* void*",
    "policy.revise": "void void* void* uint32_t void*",
    "policy.switched": "void void* void* void*",
    "policy.step": "void void* void* uint32_t void*",
    "sched_config.warn": "void char*",
}


def hook_type(name: str) -> Any:
    return ctypes.CFUNCTYPE(*(C_TYPES[word] for word in HOOKS[name].split()))


def _each(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Position(Structure):
    _fields_ = _each(c_uint32, "clock reserved") + _each(c_uint64, "count since")


class Info(Structure):
    _fields_ = [*_each(c_uint32, "size state_size backends clocks obstacle version counters "
                                 "fixed_counters counter_bits core_types"),
                ("pmu", c_char * 16), ("model", c_char * 40),
                *_each(c_uint32, "shared_obstacle free_counters holder clock_counters events "
                                 "exact_events")]


class Event(Structure):
    _fields_ = _each(c_uint32, "type status") + _each(c_uint64, "code")


class Group(Structure):
    _fields_ = [*_each(c_uint32, "size flags count exact"), ("events", Event * MAX_EVENTS)]


class Values(Structure):
    _fields_ = [*_each(c_uint32, "count exact"), ("value", c_uint64 * MAX_EVENTS)]


class Config(Structure):
    _fields_ = _each(c_uint32, "size flags backend clock") + _each(c_void_p, "group")


class Profile(Structure):
    _fields_ = [*_each(c_uint32, "size flags core_types"),
                *_each(c_int32, "trap_weight syscall_weight breakpoint_weight"),
                *_each(c_uint32, "margin max_skid exact_events reserved checks"),
                ("scv_weight", c_int32)]


class Watch(Structure):
    _fields_ = _each(c_uint64, "address") + _each(c_uint32, "length flags")


class Run(Structure):
    _fields_ = [*_each(c_uint32, "size flags"), ("target", Position),
                *_each(c_uint64, "margin pc timeout_ns"), ("result", ctypes.c_int64),
                ("watches", Watch * 3)]


class Regs(Structure):
    _fields_ = [("pc", c_uint64), ("r", c_uint64 * 47)]


class Cost(Structure):
    _fields_ = _each(c_uint64, "margin skid steps traps interrupts switches")


class _Exec(Structure):
    _fields_ = [("previous", Position), *_each(c_uint32, "doubts reserved")]


class _Exited(Structure):
    _fields_ = [("status", c_int32)]


class _Details(Union):
    _fields_ = [("exec", _Exec), ("exited", _Exited), ("pad", c_uint64 * 19)]


class State(Structure):
    _fields_ = [*_each(c_uint32, "reason flags backend doubts"), ("position", Position),
                *_each(c_int32, "tid pid own_tid own_pid"), ("cost", Cost), ("u", _Details),
                ("regs", Regs), ("values", Values), ("digest", c_uint64)]


class Counts(Structure):
    _fields_ = [*_each(c_uint32, "size doubts"), ("position", Position),
                *_each(c_uint64, "events traps interrupts steps"), ("values", Values)]


class Sampling(Structure):
    _fields_ = [*_each(c_uint32, "size flags"), *_each(c_uint64, "every interval_ns"),
                *_each(c_uint32, "capacity watermark ring_size reserved")]


class Sample(Structure):
    _fields_ = [("position", Position), *_each(c_uint64, "pc time_ns"),
                *_each(c_int32, "own_tid own_pid"), *_each(c_uint32, "flags doubts"),
                ("values", Values)]


class Step(Structure):
    _fields_ = [("position", Position), ("own_tid", c_int32), ("flags", c_uint32), ("regs", Regs)]


class Launch(Structure):
    _fields_ = [*_each(c_uint32, "size flags"), *_each(ctypes.POINTER(c_char_p), "argv envp"),
                *_each(c_void_p, "prepare data"), *_each(c_int32, "pid exec_error"),
                ("directory", c_char_p), ("stdio", ctypes.POINTER(c_int32))]


class Setting(Structure):
    _fields_ = [*_each(c_uint32, "size flags"), *_each(ctypes.POINTER(c_char_p), "argv envp"),
                *_each(c_uint32, "clock cpus"), ("stdio", c_uint32 * 3),
                *_each(c_char_p, "build_id cpu"), ("version", c_uint32),
                ("shares", ctypes.POINTER(c_char_p)), ("withheld", ctypes.POINTER(c_bool)),
                ("inputs", c_char_p)]


class Switch(Structure):
    _fields_ = [*_each(c_uint32, "thread reason has digest"),
                *_each(c_uint64, "count since pc time_ns length"), ("note", c_char_p)]


class Turn(Structure):
    _fields_ = _each(c_uint32, "thread flags") + _each(c_uint64, "until real_ns")


class Policy(Structure):
    _fields_ = [(name, hook_type(f"policy.{name}"))
                for name in ("choose", "revise", "switched", "step")]


class Slices(Structure):
    _fields_ = _each(c_uint64, "quantum seed")


class SchedConfig(Structure):
    _fields_ = [*_each(c_uint32, "size flags"),
                *_each(c_void_p, "session setting replay record policy data"),
                ("margin", c_uint64), ("stdio", c_int32 * 3),
                ("warn", hook_type("sched_config.warn")), *_each(c_void_p, "prepare sandbox"),
                ("idle_limit_ns", c_uint64),
                *_each(c_void_p, "journal inputs record_inputs astray snapshot plan")]


class Summary(Structure):
    _fields_ = [*_each(c_int32, "pid status"), *_each(c_uint32, "doubts threads last_thread"),
                ("switches", c_uint64), ("by_reason", c_uint64 * 16),
                *_each(c_uint64, "ticks traps calls virtual_ns idle_ns planned")]


class ThreadInfo(Structure):
    _fields_ = [*_each(c_uint32, "standing space"), *_each(c_uint64, "count deadline_ns"),
                ("call", c_char_p), ("args", c_uint64 * 6), ("handle", c_void_p)]
