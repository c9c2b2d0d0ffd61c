# SPDX-License-Identifier: GPL-2.0
"""The cache, which any number of runs may share."""
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .report import LabError, say


def location() -> Path:
    return Path(os.environ.get("DETPMU_CACHE") or os.path.expanduser("~/.cache/detpmu")).resolve()


def root() -> Path:
    """The cache, made and fit to build in."""
    path = location()
    if any(not (char.isalnum() or char in "/._+-@") for char in str(path)):
        raise LabError(f"make cannot build in {str(path)!r}; set DETPMU_CACHE to a path "
                       "without spaces or punctuation")
    path.mkdir(parents=True, exist_ok=True)
    return path


def key(inputs: Iterable[str | Path]) -> str:
    """Digest strings, and the contents of files."""
    digest = hashlib.sha256()
    for item in inputs:
        data = item.read_bytes() if isinstance(item, Path) else os.fsencode(item)
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()[:12]


@contextmanager
def lock(name: str, waiting_for: str = "") -> Iterator[None]:
    (root() / "locks").mkdir(exist_ok=True)
    with open(root() / "locks" / name, "w", encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting_for:
                say(f"waiting for another run to finish with {waiting_for}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def entry(name: str, inputs: Iterable[str | Path], fill: Callable[[Path], None]) -> Path:
    """The directory that fill() makes from the inputs. It is called once, and in place."""
    path = root() / f"{name}-{key(inputs)}"
    complete = path / ".complete"
    if not complete.exists():
        with lock(path.name, name):
            if not complete.exists():
                shutil.rmtree(path, ignore_errors=True)
                path.mkdir()
                try:
                    fill(path)
                except BaseException:
                    shutil.rmtree(path, ignore_errors=True)
                    raise
                complete.touch()
    return path
