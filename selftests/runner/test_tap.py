# SPDX-License-Identifier: GPL-2.0
"""The runner must never turn a broken run into a pass. Prints TAP."""
import sys

from .tap import parse_guest

HARNESS_SKIP = "#  RUN           a.b.c ...\nok 1 # SKIP no PMU\n"

# name, the guest's output, the lab's status, the outcomes
CASES = [
    ("pass", "== begin p\n1..1\nok 1 a\n== end 0\n", 0, ["passed"]),
    ("failure", "== begin p\n1..1\nnot ok 1 a\n== end 1\n", 0, ["failed"]),
    ("skip", f"== begin p\n1..1\n{HARNESS_SKIP}== end 0\n", 0, ["skipped"]),
    ("failed skip", "== begin p\n1..1\nnot ok 1 a # SKIP b\n== end 1\n", 0, ["failed"]),
    ("unselected", "== begin p\nok 1 # SKIP not selected\nok 2\n1..2\n== end 0\n", 0, ["passed"]),
    ("none selected", "== begin p\n1..1\nok 1 # SKIP not selected\n== end 0\n"
     "== begin q\n1..1\nok 1\n== end 0\n", 0, ["failed", "passed"]),
    ("empty plan", "== begin p\n1..0\n== end 0\n== begin q\n1..1\nok 1\n== end 0\n", 0,
     ["failed", "passed"]),
    ("short of its plan", "== begin p\n1..2\nok 1 a\n== end 0\n", 0, ["passed", "failed"]),
    ("no plan", "== begin p\n== end 0\n", 0, ["failed"]),
    ("silent failure", "== begin p\n1..1\nok 1 a\n== end 139\n", 0, ["passed", "failed"]),
    ("hang", "== begin p\n1..1\nok 1 a\n", 124, ["passed", "failed", "failed"]),
    ("kernel warning", "== begin p\n1..1\nok 1 a\n== end 0\n", 125, ["passed", "failed"]),
    ("nothing ran", "", 0, ["failed"]),
]


def main() -> int:
    print(f"1..{len(CASES)}")
    failed = False
    for number, (name, output, status, wanted) in enumerate(CASES, 1):
        good = [result.outcome.value for result in parse_guest(output, "", status)] == wanted
        print("ok" if good else "not ok", number, name)
        failed |= not good
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
