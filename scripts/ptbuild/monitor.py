# SPDX-License-Identifier: GPL-2.0
"""QEMU's machine protocol, over a socket that QEMU inherits."""

import json
import select
import socket
from typing import Any

Message = dict[str, Any]


class Monitor:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._pending = b""
        self._events: list[Message] = []
        self.closed = False

    def _receive(self, seconds: float | None) -> list[Message]:
        """Queues the events that arrive in this time, and returns the replies."""
        if not select.select([self._connection], [], [], seconds)[0]:
            return []
        try:
            data = self._connection.recv(1 << 16)
        except ConnectionError:
            data = b""
        self.closed = not data
        *lines, self._pending = (self._pending + data).split(b"\n")
        messages = [json.loads(line) for line in lines]
        self._events += [message for message in messages if "event" in message]
        return [message for message in messages if "return" in message or "error" in message]

    def call(self, name: str, arguments: Message | None = None) -> Message:
        """The reply to a command; empty if QEMU has gone."""
        try:
            self._connection.sendall(
                json.dumps({"execute": name, "arguments": arguments or {}}).encode())
        except ConnectionError:
            self.closed = True
        while not self.closed:
            if replies := self._receive(None):
                return replies[0]
        return {}

    def human(self, command: str) -> str:
        """What a command of the human monitor prints."""
        reply = self.call("human-monitor-command", {"command-line": command})
        return str(reply.get("return", reply.get("error", "")))

    def events(self, seconds: float) -> list[Message]:
        if not self._events:
            self._receive(seconds)
        events, self._events = self._events, []
        return events
