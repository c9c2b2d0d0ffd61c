# SPDX-License-Identifier: GPL-2.0
"""Cases, their checks, and TAP."""
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from detpmu_lab import LAB
from detpmu_lab.process import environment
from detpmu_lab.report import LabError

Result = subprocess.CompletedProcess[bytes]

_TIMEOUT_S = "300"


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    seen: object


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[[], Iterable[Check]]
    soak_only: bool = False


def equal(name: str, seen: object, expected: object) -> Check:
    return Check(name, seen == expected, f"{seen!r:.500}, expected {expected!r:.500}")


def fills(skids: list[int], limit: int) -> bool:
    """Whether they range from about 0 to about the limit, and no further."""
    return 0 <= min(skids) <= limit // 10 and limit * 0.9 <= max(skids) <= limit


def has_tail(skids: list[int], limit: int) -> bool:
    """Whether a few are well beyond the limit, but none beyond four times that."""
    return (limit * 1.1 < max(skids) <= limit * 4 + 2
            and sum(skid > limit for skid in skids) < len(skids) / 15)


def reads_lag(plain: list[int], fenced: list[int], exact: int, lag: int) -> bool:
    """Whether only plain reads miss up to lag instructions. An interrupt can spoil a few."""
    return (fenced.count(exact) > len(fenced) * 0.95
            and {read for read in plain if read <= exact} == set(range(exact - lag, exact + 1)))


def vm_command(*arguments: str | Path) -> list[str | Path]:
    return [LAB / "vm", "--bare", "--timeout", _TIMEOUT_S, *arguments]


def vm(*arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None,
       cwd: Path | None = None) -> Result:
    """Run vm, without its progress reports in stderr unless it failed."""
    done = subprocess.run(vm_command(*arguments), input=stdin, capture_output=True,
                          env=environment(env), cwd=cwd, check=False)
    while done.returncode != 125 and done.stderr.startswith(b"lab: "):
        done.stderr = done.stderr.partition(b"\n")[2]
    return done


def output_of(*arguments: str | Path) -> str:
    """The stdout of a guest command that has to succeed."""
    done = vm(*arguments)
    if done.returncode:
        raise LabError(f"vm exited with {done.returncode}",
                       (done.stdout + done.stderr).decode(errors="replace"))
    return done.stdout.decode()


def _checks(case: Case) -> Iterator[Check]:
    try:
        yield from case.run()
    except LabError as error:
        yield Check("runs to its end", False, f"{error.log}\n{error}")


def run_cases(cases: Iterable[Case]) -> bool:
    print("TAP version 13", flush=True)
    results = []
    for case in cases:
        for check in _checks(case):
            results.append(check.passed)
            print(f"{'' if check.passed else 'not '}ok {len(results)} {case.name}: {check.name}")
            if not check.passed:
                print(*(f"# {line}" for line in str(check.seen).splitlines()), sep="\n")
            print(end="", flush=True)
    print(f"1..{len(results)}")
    return all(results)
