"""Runs a real FlightGear with no window, and logs where it is and where it shows another aircraft."""

import math
import os
import shutil
import socket
import subprocess
import threading
import time
from collections import namedtuple
from pathlib import Path

# Everything that needs the internet or a graphics card is off. Nothing about multiplayer is set.
HEADLESS = """
--disable-terrasync --disable-real-weather-fetch --disable-ai-traffic --disable-sound --disable-fgcom --disable-sentry
--ignore-autosave --disable-save-on-exit --disable-splash-screen --geometry=160x120 --timeofday=noon --wind=0@0
--turbulence=0 --disable-random-objects --disable-random-vegetation --disable-random-buildings --disable-clouds
--disable-clouds3d --visibility=2000 --disable-hud --max-fps=60 --prop:/sim/rendering/shaders/quality-level=0
--prop:bool:/sim/rendering/draw-mask/terrain=false --prop:bool:/sim/rendering/draw-mask/models=false
--prop:bool:/sim/rendering/draw-mask/aircraft=false --prop:bool:/sim/rendering/draw-mask/clouds=false
--prop:bool:/sim/menubar/visibility=false --prop:bool:/sim/ai/scenarios-enabled=false
--prop:bool:/nasal/local_weather/enabled=false
""".split()
# Over the ocean, which needs no scenery.
FLIGHT = "--aircraft=ufo --lon=-30 --altitude=5000 --heading=70 --in-air".split()
PLACE = ["position/latitude-deg", "position/longitude-deg", "position/altitude-ft"]
LOGGED = ["sim/time/mp-clock-sec", *PLACE, *(f"ai/models/multiplayer/{name}" for name in PLACE)]
# The first start builds a navigation cache.
READY_WITHIN_S = 600

Frame = namedtuple("Frame", "time_s own other")


def earth_centred(latitude_deg, longitude_deg, altitude_ft):
    latitude, longitude = math.radians(latitude_deg), math.radians(longitude_deg)
    height, eccentricity_squared = altitude_ft * 0.3048, 6.69437999014e-3
    radius = 6378137 / math.sqrt(1 - eccentricity_squared * math.sin(latitude) ** 2)
    from_axis = (radius + height) * math.cos(latitude)
    along_axis = (radius * (1 - eccentricity_squared) + height) * math.sin(latitude)
    return from_axis * math.cos(longitude), from_axis * math.sin(longitude), along_axis


def write_protocol(data):
    chunk = "<chunk><node>/{}</node><type>double</type><format>%.12f</format></chunk>"
    output = "<line_separator>newline</line_separator><var_separator>,</var_separator>"
    output += "".join(map(chunk.format, LOGGED))
    (data / "Protocol").mkdir(parents=True, exist_ok=True)
    (data / "Protocol/frames.xml").write_text(f"<PropertyList><generic><output>{output}</output></generic></PropertyList>")


class FlightGear:
    """Number 0 leads, and number 1 starts 22 m to the south. `start` is called with the command and its options."""

    def __init__(self, number, multiplay_flags, work, start):
        home, self.telnet_port = work / f"flightgear{number}", 5401 + number
        write_protocol(home / "data")
        # Nasal is loaded only from FlightGear's own folders.
        weave = shutil.copy(Path(__file__).with_name("weave.nas"), home)
        self.log = socket.socket(type=socket.SOCK_DGRAM)
        self.log.bind(("127.0.0.1", 0))
        self.rows = []
        threading.Thread(target=self._read_log, daemon=True).start()
        command = [
            shutil.which("fgfs", path=os.environ["PATH"] + ":/usr/games") or "fgfs",
            *HEADLESS,
            *FLIGHT,
            *multiplay_flags,
            f"--callsign={['LEAD', 'WING'][number]}",
            f"--lat={45 - 0.0002 * number}",
            f"--data={home / 'data'}",
            f"--prop:/nasal/weave/file={weave}",
            f"--telnet=socket,bi,100,127.0.0.1,{self.telnet_port},tcp",
            f"--generic=socket,out,1000,127.0.0.1,{self.log.getsockname()[1]},udp,frames",
        ]
        environment = {"HOME": home, "FG_HOME": home, "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "1"}
        with open(home / "output.log", "w") as output:
            # Without the last variable it aborts when it finds no session bus.
            environment = {**os.environ, **environment, "DBUS_FATAL_WARNINGS": "0"}
            self.process = start(command, env=environment, stdout=output, stderr=subprocess.STDOUT)

    def _read_log(self):
        while True:
            text = self.log.recv(4096)
            self.rows.append((time.monotonic(), *map(float, text.split(b","))))

    def ask(self, command):
        with socket.create_connection(("127.0.0.1", self.telnet_port), timeout=30) as telnet:
            telnet.sendall(f"data\r\n{command}\r\n".encode())
            return telnet.makefile().readline().strip()

    def set(self, path, value):
        self.ask(f"set {path} {value}\r\nget {path}")

    def wait_until_ready(self):
        deadline = time.monotonic() + READY_WITHIN_S
        while self.process.poll() is None and time.monotonic() < deadline:
            if self.rows and all(self.ask(f"get /sim/{flag}") == "true" for flag in ["sceneryloaded", "fdm-initialized"]):
                return
            time.sleep(0.5)
        raise SystemExit("FlightGear did not start: see output.log in the work folder")

    def frames(self):
        """Each frame's positions, timed on this machine's clock."""
        rows = list(self.rows)
        # The quickest row gives the offset of FlightGear's clock.
        offset_s = min(arrived_s - clock_s for arrived_s, clock_s, *_ in rows if clock_s)
        # A row is written before the flight model runs, so its positions belong to the clock of the row before.
        pairs = zip(rows, rows[1:])
        return [Frame(row[1] + offset_s, earth_centred(*after[2:5]), earth_centred(*after[5:8])) for row, after in pairs]
