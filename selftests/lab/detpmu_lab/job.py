# SPDX-License-Identifier: GPL-2.0
"""The script that tells guest/init what to do."""
import os
import shlex

from . import host_files
from .checkout import LIBEXEC
from .options import Options
from .report import CALLERS_UMASK

MODULE = "usr/lib/detpmu/detpmu.ko"
OVER_HOST = "lab/detpmu"        # what is laid over the host's files


def script(options: Options, streams: str) -> bytes:
    exported = {"DETPMU_MACHINE": options.machine.name, "DETPMU_KERNEL": options.kernel,
                "DETPMU_QUIRKS": " ".join(options.settings.quirks), "DETPMU_LIBEXEC": LIBEXEC}
    command = options.command or ["sh"]
    settings = {"streams": streams, "module": f"/{MODULE}"}
    lines = []
    if where := options.host_directory:
        named = host_files.named_outside(command, where)
        command = host_files.wrap(command, where, exported, f"/{OVER_HOST}:" * options.build)
        settings |= {"module": f"/{OVER_HOST}/{MODULE}", "mask": f"{CALLERS_UMASK:o}",
                     "from": "/lab/upper", "results": host_files.patterns(where, named)}
    else:
        if "t" in streams:
            exported["TERM"] = os.environ.get("TERM", "vt100")
        lines += [f"export {name}={shlex.quote(value)}" for name, value in exported.items()]
        if options.out:
            settings |= {"from": "/work/out", "results": "."}
    if not options.load_module:
        settings["module"] = ""
    lines += [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
    return os.fsencode("\n".join([*lines, f"set -- {shlex.join(command)}", ""]))
