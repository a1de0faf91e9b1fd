#!/usr/bin/env python3
"""Flies two real FlightGears in formation over a bad link, and measures how well each shows the other.

It needs Linux, root, and Debian's packages flightgear, xvfb, libgl1-mesa-dri and iproute2. Everything runs in a new
network namespace that has only loopback.
"""

import argparse
import bisect
import contextlib
import json
import math
import os
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from flightgear import FlightGear
from link import Link

SERVER_PORT = 5000
DISPLAY = ":177"
# The command for each way of joining the two. `{}` stands for the round trip.
SERVERS = {
    "bridge": "serve",
    "serve-rtt": "flightgear serve --rtt-ms {}",
    "serve": "flightgear serve",
    "passthrough": "flightgear serve --passthrough",
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--inphase", type=Path, default="target/release/inphase", help="the program")
    parser.add_argument("--work", type=Path, default="target/flightgear", help="for FlightGear's caches and logs")
    parser.add_argument("--ways", nargs="+", choices=SERVERS, default=list(SERVERS), help="what to measure")
    parser.add_argument("--rtt-ms", type=float, default=150, help="each pilot's round trip to the server")
    parser.add_argument("--jitter-ms", type=float, default=20, help="each datagram is up to this much early or late")
    parser.add_argument("--loss-percent", type=float, default=2, help="in each direction")
    parser.add_argument("--settle-s", type=float, default=20, help="flown before measuring")
    parser.add_argument("--measure-s", type=float, default=40, help="flown while measuring")
    parser.add_argument("--real-time", action="store_true", help="fly at real-time priority, on a busy machine")
    return parser.parse_args()


def enter_namespace():
    if [name for _, name in socket.if_nameindex()] != ["lo"] or "INPHASE_MEASURING" not in os.environ:
        os.execvpe("unshare", ["unshare", "--net", sys.executable, *sys.argv], {**os.environ, "INPHASE_MEASURING": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


class Session(contextlib.ExitStack):
    """Processes and links that end together."""

    def __init__(self, arguments):
        super().__init__()
        self.arguments, self.processes = arguments, []

    def start(self, command, **options):
        process = self.enter_context(subprocess.Popen(command, **options))
        self.callback(process.kill)
        self.processes.append(process)
        return process

    def inphase(self, command):
        """Starts a command, and returns what it announces."""
        process = self.start([self.arguments.inphase, *command.split(), "--json"], stdout=subprocess.PIPE, text=True)
        text = ""
        for line in process.stdout:
            text += line
            if line.startswith("}"):
                return json.loads(text)
        raise SystemExit(f"inphase {command} failed")

    def join(self, way, server, number):
        """Makes one pilot's link, and bridge if any. Returns the flags for FlightGear."""
        arguments, port = self.arguments, 5100 + number
        self.callback(Link(port, SERVER_PORT, arguments.rtt_ms, arguments.jitter_ms, arguments.loss_percent).close)
        if way != "bridge":
            return [f"--multiplay=out,10,127.0.0.1,{port}", f"--multiplay=in,10,127.0.0.1,{5200 + number}"]
        address, listen = f"{server['fingerprint']}@127.0.0.1:{port}", f"127.0.0.1:{5010 + 10 * number}"
        return self.inphase(f"flightgear bridge --server {address} --listen {listen}")["fgfs_flags"]

    def hurry(self, priority):
        """Gives every process so far, and this one, a real-time priority until the session ends."""
        for pid in [os.getpid(), *(process.pid for process in self.processes)]:
            chrt(pid, "--rr", priority)
        self.callback(chrt, os.getpid(), "--other", 0)


def chrt(pid, policy, priority):
    subprocess.run(["chrt", "--all-tasks", policy, "--pid", str(priority), str(pid)], check=True)


def fly(way, arguments):
    """Returns each simulator's frames, and the time at which measuring began."""
    with Session(arguments) as session:
        # It prints its number when it is ready.
        screen = f"Xvfb {DISPLAY} -displayfd 1 -screen 0 320x240x24 -nolisten tcp".split()
        session.start(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.readline()
        server = session.inphase(f"{SERVERS[way].format(arguments.rtt_ms)} --listen 127.0.0.1:{SERVER_PORT}")
        flags = [session.join(way, server, number) for number in range(2)]
        simulators = [FlightGear(number, flags[number], arguments.work.resolve(), session.start) for number in range(2)]
        for simulator in simulators:
            simulator.wait_until_ready()
        if arguments.real_time:
            session.hurry(10)
        for simulator in simulators:
            simulator.set("/measure/flying", 1)
        from_s = time.monotonic() + arguments.settle_s
        time.sleep(arguments.settle_s + arguments.measure_s + 0.5)
        for simulator in simulators:
            if simulator.ask("get /ai/models/multiplayer/controls/compensate-lag") != "1":
                raise SystemExit("FlightGear shows no other aircraft, or is not in its default lag mode")
        return [simulator.frames() for simulator in simulators], from_s


def errors(seen, flown):
    """For each frame of `seen`: the error as a vector, and the part of it along the track."""
    times = [frame.time_s for frame in flown]
    for frame in seen:
        index = bisect.bisect(times, frame.time_s)
        before, after = flown[index - 1], flown[index]
        fraction = (frame.time_s - before.time_s) / (after.time_s - before.time_s)
        step = [end - start for start, end in zip(before.own, after.own)]
        error = [shown - start - fraction * moved for shown, start, moved in zip(frame.other, before.own, step)]
        yield error, sum(a * b for a, b in zip(error, step)) / math.hypot(*step)


def report(way, frames, from_s, seconds):
    for name, seen, flown in [("LEAD", *frames), ("WING", *reversed(frames))]:
        seen = [frame for frame in seen if from_s <= frame.time_s < from_s + seconds]
        vectors, ahead = zip(*errors(seen, flown))
        sizes = [math.hypot(*vector) for vector in vectors]
        figures = [
            math.sqrt(statistics.fmean(size * size for size in sizes)),
            max(sizes),
            statistics.fmean(ahead),
            statistics.quantiles(map(math.dist, vectors, vectors[1:]), n=100)[-1],
            len(seen) / seconds,
        ]
        print(f"{way:12} {name:8}" + "".join(f"{figure:12.2f}" for figure in figures), flush=True)


def main():
    arguments = parse_arguments()
    enter_namespace()
    os.environ["DISPLAY"] = DISPLAY
    headings = ["RMS m", "worst m", "ahead m", "p99 step m", "frames/s"]
    print(f"{'way':12} {'viewer':8}" + "".join(f"{heading:>12}" for heading in headings), flush=True)
    for way in arguments.ways:
        report(way, *fly(way, arguments), arguments.measure_s)


if __name__ == "__main__":
    main()
