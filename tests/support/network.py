"""TCP links on loopback that can be slow, swallow what is sent, or break just after a COMMIT."""

import asyncio
import threading
import time
from collections import deque
from contextlib import suppress

import uvloop

# Towards the server, and back.
UP, DOWN = "up", "down"
BOTH = (UP, DOWN)
_COMMIT = b"\x03COMMIT"


class Link:
    """Listens on `port`. Its attributes may be set from any thread, and apply at once."""

    def __init__(self, server_port):
        self.server_port = server_port
        self.port = None
        # Seconds, by direction.
        self.delays = {}
        # Directions in which nothing passes, not even a close. As with TCP, it arrives afterwards.
        self.holes = ()
        # A MySQL client's COMMIT arrives, and its connection breaks before the reply. Needs no TLS.
        self.cuts_commits = False
        self.trips = 0

    def mend(self):
        self.delays, self.holes, self.cuts_commits = {}, (), False

    async def relay(self, client_reader, client):
        with suppress(OSError, asyncio.CancelledError):
            server_reader, server = await asyncio.open_connection("127.0.0.1", self.server_port)
            doomed = asyncio.Event()
            try:
                await asyncio.gather(
                    self._carry(UP, client_reader, server, doomed),
                    self._carry(DOWN, server_reader, client, doomed),
                )
            finally:
                server.close()
        client.close()

    async def _carry(self, direction, reader, writer, doomed):
        held = deque()
        delivering = None

        def pass_on(data):
            nonlocal delivering
            delay = self.delays.get(direction, 0)
            if data and not (held or delay or direction in self.holes or writer.is_closing()):
                writer.write(data)
                return
            held.append((time.monotonic() + delay if data else 0, data))
            if len(held) == 1:
                delivering = asyncio.create_task(self._deliver(direction, held, writer))

        with suppress(OSError):
            while data := await reader.read(2**16):
                if direction == DOWN and doomed.is_set():
                    break
                if direction == UP:
                    self.trips += 1
                    if self.cuts_commits and data[4:].upper() == _COMMIT:
                        doomed.set()
                pass_on(data)
        pass_on(b"")
        await delivering

    async def _deliver(self, direction, held, writer):
        while held:
            due, data = held[0]
            while (left := due - time.monotonic()) > 0 or direction in self.holes:
                await asyncio.sleep(left if left > 0 else 0.05)
            if data and not writer.is_closing():
                writer.write(data)
            else:
                writer.close()
            held.popleft()


class Network:
    """Runs any number of links in one thread."""

    def __enter__(self):
        self._servers = []
        self._runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self._loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for server in self._servers:
            server.close()
        self._runner.close()

    def link_to(self, server_port):
        link = Link(server_port)
        starting = asyncio.start_server(link.relay, "127.0.0.1", 0, backlog=1024)
        self._servers.append(asyncio.run_coroutine_threadsafe(starting, self._loop).result())
        link.port = self._servers[-1].sockets[0].getsockname()[1]
        return link
