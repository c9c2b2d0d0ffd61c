# SPDX-License-Identifier: GPL-2.0
"""QEMU's machine protocol."""
import json
import socket
import time
from typing import Any

from .report import LabError

_TIMEOUT_S = 120
_POLL_S = 0.005


class Monitor:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_TIMEOUT_S)
        self._connection = connection
        self._replies = connection.makefile("rb")
        self._greeted = False

    def call(self, command: str, arguments: dict[str, object] | None = None) -> Any:
        if not self._greeted:
            self._greeted = True
            self.call("qmp_capabilities")
        request = {"execute": command, "arguments": arguments or {}}
        self._connection.sendall(json.dumps(request).encode())
        for reply in map(json.loads, self._replies):
            if "return" in reply:
                return reply["return"]
            if "error" in reply:
                raise LabError(f"QEMU refused {command}: {reply['error']['desc']}")
        raise LabError(f"QEMU ended during {command}")

    def status_after(self, query: str, *passing: str) -> dict[str, str]:
        """The first answer to the query whose status is none of those."""
        deadline = time.monotonic() + _TIMEOUT_S
        while time.monotonic() < deadline:
            answer: dict[str, str] = self.call(query)
            if answer["status"] not in passing:
                return answer
            time.sleep(_POLL_S)
        raise LabError(f"QEMU's status is still {answer['status']} after {_TIMEOUT_S} s")
