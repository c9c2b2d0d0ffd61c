# SPDX-License-Identifier: GPL-2.0
"""Booted guests, kept in the cache. One is saved before it has seen a job or a file of the host."""
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import cache, guest, session
from .process import Command
from .report import LabError, say

_KEPT = 3
_PREFIX = "snapshot-"
_UNLIMITED = 1 << 40


def _evict(directory: Path) -> None:
    """Those that were used last stay."""
    with suppress(FileNotFoundError):       # another run is at it too
        for old in sorted(directory.glob(f"{_PREFIX}*"), key=os.path.getmtime)[:-_KEPT]:
            old.unlink()


def _save(running: guest.Guest, path: Path) -> None:
    monitor = running.monitor
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=_PREFIX) as file:
        monitor.call("stop")
        try:
            monitor.call("migrate-set-parameters", {"max-bandwidth": _UNLIMITED})
            monitor.call("migrate", {"uri": f"file:{file.name}"})
            result = monitor.status_after("query-migrate", "setup", "active", "device")
        finally:
            monitor.call("cont")
        if result["status"] != "completed":
            raise LabError(result.get("error-desc", "QEMU gives no cause"))
        os.fsync(file)
        with suppress(FileExistsError):
            os.link(file.name, path)
    _evict(path.parent)


def _resume(running: guest.Guest, path: Path) -> bool:
    try:
        if running.monitor.status_after("query-status", "inmigrate")["status"] != "paused":
            return False
        running.monitor.call("cont")
    except (LabError, OSError):
        return False
    with suppress(OSError):
        os.utime(path)
    return True


@contextmanager
def booted(qemu: Command, key: list[str], scratch: Path) -> Iterator[guest.Guest]:
    """A guest that waits for its job. The key has all that its boot depends on."""
    path = cache.location() / f"{_PREFIX}{cache.key(key)}"
    if os.access(path, os.R_OK):
        with guest.start([*qemu, "-incoming", f"file:{path}"], scratch) as running:
            if _resume(running, path):
                running.send_present()
                yield running
                return
        say(f"warning: cannot resume from {path}, so the guest boots anew")
        with suppress(OSError):
            path.unlink()
    with guest.start(qemu, scratch) as running:
        session.wait_for_boot(running)
        try:
            _save(running, path)
        except (LabError, OSError) as error:
            say(f"warning: cannot keep a snapshot in {path.parent}, so each run has to boot: "
                f"{getattr(error, 'strerror', error)}; set DETPMU_CACHE to another directory")
        running.send_present()
        yield running
