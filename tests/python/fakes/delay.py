"""A proxy in front of a server on loopback that holds up each request, and notes which had to wait for which."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

CHUNK = 1 << 20


@dataclass(eq=False)
class Exchange:
    line: str
    """Such as `GET /lake/key`."""
    depth: int
    """One more than the greatest depth of those that had been answered when it came."""
    answered: bool = False


class Delay:
    def __init__(self, upstream: str, seconds: float) -> None:
        self.seconds = seconds
        self.exchanges: list[Exchange] = []
        self._answered = 0
        self._upstream = ("127.0.0.1", int(upstream.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def take(self) -> list[Exchange]:
        """The requests made and answered since the last call. The greatest depth is the round trips in sequence."""
        taken, self.exchanges, self._answered = self.exchanges, [], 0
        return [exchange for exchange in taken if exchange.answered]

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        """A connection carries one exchange at a time, so the first bytes after a reply start a request."""
        waiting: list[Exchange] = []

        def forward_replies() -> None:
            with suppress(OSError):
                while data := server.recv(CHUNK):
                    if waiting and (exchange := waiting.pop()) in self.exchanges:
                        self._answered, exchange.answered = max(self._answered, exchange.depth), True
                    client.sendall(data)
                client.shutdown(socket.SHUT_RDWR)

        with suppress(OSError), client, socket.create_connection(self._upstream) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=forward_replies, daemon=True).start()
            while data := client.recv(CHUNK):
                if not waiting:
                    waiting.append(
                        Exchange(data[:400].partition(b" HTTP/")[0].decode(errors="replace"), self._answered + 1)
                    )
                    self.exchanges.append(waiting[0])
                    time.sleep(self.seconds)
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)
