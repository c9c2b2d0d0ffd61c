# SPDX-License-Identifier: GPL-2.0
"""Unpacking the guest's out/ on the host."""
import shutil
import tarfile
from pathlib import Path
from typing import IO

from .report import say


def unpack(archive: IO[bytes], into: Path) -> None:
    """Only files and directories cross: the host gets no links, devices or set-ID bits."""
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        for member in tar:
            name = Path(member.name)
            target = into / name
            if name.is_absolute() or ".." in name.parts or not (
                    member.isdir() or member.isfile() or member.islnk()):
                say(f"warning: out/{name} is not a file or a directory, so it is left behind")
            elif member.isdir():
                target.mkdir(exist_ok=True)
            elif source := tar.extractfile(member):
                target.unlink(missing_ok=True)
                with open(target, "wb") as file:
                    shutil.copyfileobj(source, file)
                target.chmod(0o755 if member.mode & 0o111 else 0o644)
