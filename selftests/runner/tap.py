# SPDX-License-Identifier: GPL-2.0
"""Results from TAP. A program fails too if it stops early, fails silently or tests nothing."""
import re
from dataclasses import dataclass
from enum import Enum


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    name: str
    outcome: Outcome
    detail: str = ""  # a skip's reason, or what a failed test printed


NOT_SELECTED = "not selected"
PLAN = re.compile(r"1\.\.(\d+)")
RESULT = re.compile(r"(not )?ok \d+ ?(?:- )?(.*?) ?(?:# SKIP ?(.*))?")
# The harness of Linux 6.1 leaves a skipped test's name out of its result line.
HARNESS_RUN = re.compile(r"#\s+RUN\s+(\S+) \.\.\.")
PROGRAM = re.compile(r"^== begin (\S+)\n(.*?)(?:^== end (\d+)$|\Z)", re.MULTILINE | re.DOTALL)


def tail(text: str) -> str:
    return "\n".join(text.splitlines()[-40:])


def parse_program(program: str, output: str, status: int | None) -> list[Result]:
    """status is None if the program never ended."""
    results = []
    planned = None
    seen = 0
    running = ""
    said: list[str] = []
    for line in output.splitlines():
        if match := PLAN.fullmatch(line):
            planned = int(match[1])
        elif match := RESULT.fullmatch(line):
            seen += 1
            name = f"{program}: {match[2] or running}"
            if match[1]:
                results.append(Result(name, Outcome.FAILED, tail("\n".join(said))))
            elif match[3] is None:
                results.append(Result(name, Outcome.PASSED))
            elif match[3] != NOT_SELECTED:
                results.append(Result(name, Outcome.SKIPPED, match[3]))
            said = []
        else:
            if match := HARNESS_RUN.fullmatch(line):
                running = match[1]
            said.append(line)

    problem = None
    if status is None:
        problem = "did not end"
    elif planned != seen:
        problem = f"planned {planned} tests and ran {seen}"
    elif status and all(result.outcome is not Outcome.FAILED for result in results):
        problem = f"exited with {status}"
    elif not results:
        problem = "ran no test; check the names that select them"
    if problem:
        results.append(Result(f"{program}: {problem}", Outcome.FAILED, tail("\n".join(said))))
    return results


def harness_tests(output: str) -> set[str]:
    """Every kselftest that the programs have, selected or not, as FIXTURE.VARIANT.TEST."""
    names = set(HARNESS_RUN.findall(output))
    # Where a fixture has no variants, the harness prints none, and it may be any.
    return {name.replace(".", f".{variant}.") if name.count(".") == 1 else name
            for name in names for variant in ("any", "auto", "direct", "shared", "step")}


def parse_guest(output: str, errors: str, status: int) -> list[Result]:
    """The output of selftests/in-guest, and the errors and status of the lab that ran it."""
    results = []
    for match in PROGRAM.finditer(output):
        results += parse_program(match[1], match[2], int(match[3]) if match[3] else None)
    if status or not results:
        results.append(Result(f"the guest ended with status {status}", Outcome.FAILED, errors))
    return results
