# SPDX-License-Identifier: GPL-2.0
"""The G4's libraries, from Debian's source. Only the parts that detpmu links to are built."""
import tempfile
from pathlib import Path

from . import cache, g4, host, libraries
from .debian import Archive
from .process import JOBS, run
from .report import say
from .spec import Libraries

# For each source package, in order, a script to run in its tree.
_SCRIPTS = {
    "libzstd": """
        make -C lib PREFIX=/usr ZSTD_LEGACY_SUPPORT=0 ZSTD_LIB_DICTBUILDER=0 \\
            install-shared install-includes install-pc
    """,
}


def _install(sysroot: Path) -> None:
    host.install("gcc", "libc6-dev", "m4")
    prefix = g4.toolchain()
    settings = {"CC": f"{prefix}gcc", "AR": f"{prefix}ar", "RANLIB": f"{prefix}ranlib",
                "CFLAGS": "-O1", "DESTDIR": str(sysroot), "MAKEFLAGS": f"-s -j{JOBS}"}
    for package, script in _SCRIPTS.items():
        say(f"building the G4's {package}")
        with tempfile.TemporaryDirectory(dir=cache.root()) as tree:
            Archive(host.architecture()).unpack_source(package, Path(tree))
            run(["nice", "sh", "-ec", script], Path(tree), settings,
                failure=f"cannot build the G4's {package}")


def build() -> Libraries:
    return libraries.entry("g4", [g4.toolchain(), *_SCRIPTS.values()], _install)
