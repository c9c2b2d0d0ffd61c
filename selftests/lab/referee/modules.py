# SPDX-License-Identifier: GPL-2.0
"""The referee's own kernel modules."""
import shutil
from pathlib import Path

from detpmu_lab import LAB, cache
from detpmu_lab.process import run

from . import GUEST


def build(name: str, machine: str = "intel", kernel: str = "6.1") -> Path:
    """Build guest/NAME.c with what the path program says."""
    source = GUEST / f"{name}.c"
    arguments = dict(word.split("=", 1) for word in
                     run([LAB / "path", "-m", machine, "-k", kernel, "make-args"]).split())

    def fill(path: Path) -> None:
        shutil.copy(source, path)
        (path / "Kbuild").write_text(f"obj-m := {name}.o\n")
        run(["make", "-C", arguments["KDIR"], f"M={path}", f"ARCH={arguments['ARCH']}",
             f"CROSS_COMPILE={arguments['CROSS_COMPILE']}", "modules"])

    return cache.entry(f"referee-{name}", [source, arguments["KDIR"]], fill) / f"{name}.ko"
