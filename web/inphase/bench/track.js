// Scores `Track` beside @geckos.io/snapshot-interpolation, in virtual time, on recorded motion and links.
//
//   node bench/track.js MOTION_FOLDER LINK_FOLDER
//
// The files are as `inphase lab replay` reads them. Both libraries get the same unrounded poses, with no rates, at the
// same instants, and have the settings that their READMEs start with.

import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { SnapshotInterpolation } from "@geckos.io/snapshot-interpolation";
import { Track } from "../dist/track.js";

const SEND_RATE_HZ = 20;
const FRAME_MS = 1000 / 60;
const UNSCORED_MS = 5000;
/** geckos takes a time of under 1 ms for a fraction, so clocks start at a date. */
const EPOCH_MS = 1_800_000_000_000;

/** Each makes a viewer of `count` entities. `sample` gives the first one's position, and the instant that it depicts. */
const CONTENDERS = {
  inphase(count) {
    const tracks = Array.from({ length: count }, () => new Track());
    return {
      receive(timeMs, { x, y, z, q }, arrivedMs) {
        for (const track of tracks) track.push(timeMs, { position: [x, y, z], quaternion: q }, { arrivedMs });
      },
      sample(nowMs) {
        let isShown = false;
        for (const track of tracks) isShown = track.sample(nowMs);
        return isShown ? { timeMs: tracks[0].timeMs, ...tracks[0].position } : undefined;
      },
    };
  },
  geckos(count) {
    const interpolation = new SnapshotInterpolation(SEND_RATE_HZ);
    return {
      receive(time, pose, arrivedMs) {
        SnapshotInterpolation.Now = () => arrivedMs;
        const state = Array.from({ length: count }, (_, id) => ({ id, ...pose }));
        interpolation.snapshot.add({ id: String(time), time, state });
      },
      sample(nowMs) {
        SnapshotInterpolation.Now = () => nowMs;
        const snapshot = interpolation.calcInterpolation("x y z q(quat)");
        return snapshot && { timeMs: interpolation.serverTime, ...snapshot.state[0] };
      },
    };
  },
};

function readFolder(folder) {
  const names = readdirSync(folder).filter((name) => name.endsWith(".csv"));
  return names.map((name) => {
    const [header, ...lines] = readFileSync(join(folder, name), "utf8").trim().split(/\r?\n/);
    const columns = header.split(",");
    const toRow = (line) =>
      Object.fromEntries(line.split(",").map((cell, at) => [columns[at], Number.parseFloat(cell)]));
    const rows = lines.map(toRow);
    return {
      name: basename(name, ".csv"),
      rows: rows.map((row) => ({ ...row, timeMs: (row.t_s - rows[0].t_s) * 1000 })),
    };
  });
}

/** The place of the last row at or before this time. */
function indexAt(rows, timeMs) {
  let [low, high] = [0, rows.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (rows[middle].timeMs <= timeMs) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Straight between rows, which favours a library that interpolates in the same way. */
function truthAt(motion, timeMs) {
  const index = Math.min(indexAt(motion, timeMs), motion.length - 2);
  const [from, to] = [motion[index], motion[index + 1]];
  const fraction = (timeMs - from.timeMs) / (to.timeMs - from.timeMs);
  return ["x_m", "y_m", "z_m"].map((axis) => from[axis] + (to[axis] - from[axis]) * fraction);
}

/** The first row in each send interval goes up the link, and down it half a recording later. A lost one has no time. */
function packets(motion, link) {
  const spanMs = link.at(-1).timeMs;
  const delayMs = (way, timeMs) => link[indexAt(link, timeMs % spanMs)][way];
  const interval = (row) => Math.floor((row.timeMs * SEND_RATE_HZ) / 1000 + 1e-3);
  const sent = motion.filter((row, index) => index === 0 || interval(row) > interval(motion[index - 1]));
  const carried = sent.map(({ timeMs, x_m, y_m, z_m, qx, qy, qz, qw }) => {
    const relayedMs = timeMs + delayMs("up_ms", timeMs);
    const pose = { x: x_m, y: y_m, z: z_m, q: { x: qx, y: qy, z: qz, w: qw } };
    return { timeMs, pose, arrivedMs: relayedMs + delayMs("down_ms", relayedMs + spanMs / 2) };
  });
  return carried.filter(({ arrivedMs }) => Number.isFinite(arrivedMs)).sort((a, b) => a.arrivedMs - b.arrivedMs);
}

/** What is drawn in each frame. Given nothing new, a game draws the last pose again. */
function play(viewer, arrivals, endMs) {
  const frames = [];
  let [next, shown] = [0, undefined];
  for (let nowMs = 0; nowMs < endMs; nowMs += FRAME_MS) {
    for (; arrivals[next]?.arrivedMs <= nowMs; next++) {
      const { timeMs, pose, arrivedMs } = arrivals[next];
      viewer.receive(EPOCH_MS + timeMs, pose, EPOCH_MS + arrivedMs);
    }
    shown = viewer.sample(EPOCH_MS + nowMs) ?? shown;
    if (nowMs >= UNSCORED_MS) frames.push({ nowMs, shownMs: shown.timeMs - EPOCH_MS, at: [shown.x, shown.y, shown.z] });
  }
  return frames;
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];
const distance = (a, b) => Math.hypot(...a.map((value, axis) => value - b[axis]));
const bend = ([a, b, c]) => a.map((value, axis) => value - 2 * b[axis] + c[axis]);

function score(frames, motion) {
  const errors = frames.map(({ at, shownMs }) => distance(at, truthAt(motion, shownMs)));
  // The change of step from frame to frame that the true motion lacks, so freezes and jumps count.
  const jolts = frames.slice(2).map((_, index) => {
    const three = frames.slice(index, index + 3);
    const truth = [-1, 0, 1].map((step) => truthAt(motion, three[1].shownMs + step * FRAME_MS));
    return distance(bend(three.map(({ at }) => at)), bend(truth));
  });
  return {
    "delay ms": mean(frames.map(({ nowMs, shownMs }) => nowMs - shownMs)),
    "error p95 cm": 100 * percentile(errors, 0.95),
    "error p99 cm": 100 * percentile(errors, 0.99),
    "jolt p99 cm": 100 * percentile(jolts, 0.99),
  };
}

/** Of processor time, for each entity in each frame, with its share of the packets. The first run warms the compiler. */
function microseconds(contender, count, arrivals) {
  const endMs = count > 100 ? 5000 : 20_000;
  play(contender(count), arrivals, endMs / 5);
  const [viewer, before] = [contender(count), process.cpuUsage()];
  play(viewer, arrivals, endMs);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count / (endMs / FRAME_MS);
}

if (process.argv.length !== 4) throw new Error("usage: node bench/track.js MOTION_FOLDER LINK_FOLDER");
const [motions, links] = process.argv.slice(2).map(readFolder);
const rounded = (row) =>
  Object.fromEntries(Object.entries(row).map(([key, value]) => [key, Number(value.toPrecision(3))]));

const table = {};
for (const motion of motions) {
  for (const [name, contender] of Object.entries(CONTENDERS)) {
    const endMs = motion.rows.at(-1).timeMs - 1000;
    const scores = links.map((link) => score(play(contender(1), packets(motion.rows, link.rows), endMs), motion.rows));
    const means = Object.keys(scores[0]).map((key) => [key, mean(scores.map((each) => each[key]))]);
    table[`${motion.name}, ${name}`] = rounded(Object.fromEntries(means));
  }
}
console.log(`Means over ${links.length} links`);
console.table(table);

const arrivals = packets(motions[0].rows, links[0].rows);
const timeFor = (contender) =>
  [10, 100, 1000].map((count) => [`${count} entities`, microseconds(contender, count, arrivals)]);
console.log("Microseconds for each entity in each frame");
console.table(
  Object.fromEntries(
    Object.entries(CONTENDERS).map(([name, each]) => [name, rounded(Object.fromEntries(timeFor(each)))]),
  ),
);
