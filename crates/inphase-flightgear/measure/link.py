"""A bad link between one client and a server, both on loopback."""

import heapq
import random
import select
import socket
import threading
import time


class Link:
    """Listens on `port`. In each direction a datagram is lost, or takes half the round trip give or take the jitter."""

    def __init__(self, port, server_port, rtt_ms, jitter_ms, loss_percent):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", port))
        self.server, self.random, self.is_open = ("127.0.0.1", server_port), random.Random(port), True
        self.delay_s, self.jitter_s, self.loss = rtt_ms / 2000, jitter_ms / 1000, loss_percent / 100
        self.thread = threading.Thread(target=self._run)
        self.thread.start()

    def close(self):
        self.is_open = False
        self.thread.join()
        self.socket.close()

    def _run(self):
        held, client = [], None
        while self.is_open:
            wait_s = max(0, held[0][0] - time.monotonic()) if held else 0.1
            if select.select([self.socket], [], [], wait_s)[0]:
                datagram, source = self.socket.recvfrom(2048)
                client = client if source == self.server else source
                due_s = time.monotonic() + self.delay_s + self.random.uniform(-self.jitter_s, self.jitter_s)
                if self.random.random() >= self.loss:
                    heapq.heappush(held, (due_s, datagram, client if source == self.server else self.server))
            while held and held[0][0] <= time.monotonic():
                self.socket.sendto(*heapq.heappop(held)[1:])
