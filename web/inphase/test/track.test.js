import assert from "node:assert/strict";
import { test } from "node:test";
import { Track } from "../dist/track.js";

/** The sender's clock is a date, and the viewer's is not. */
const EPOCH_MS = 1_800_000_000_000;
const circle = (timeMs) => [50 * Math.cos(timeMs / 2000), 50 * Math.sin(timeMs / 2000), 0];

test("a track follows states that come late, unevenly and with gaps", () => {
  const track = new Track({ signals: { rpm: "float" } });
  assert.equal(track.sample(0), false);
  const packets = Array.from({ length: 200 }, (_, index) => ({
    sentMs: index * 50,
    dueMs: index * 50 + 40 + ((index * 37) % 30),
  }));
  const waiting = packets.filter((_, index) => index % 13 !== 12);
  let worstM = 0;
  for (let nowMs = 0; nowMs < 9500; nowMs += 16) {
    while (waiting[0]?.dueMs <= nowMs) {
      const { sentMs, dueMs } = waiting.shift();
      track.push(EPOCH_MS + sentMs, { position: circle(sentMs) }, { arrivedMs: dueMs, signals: { rpm: sentMs } });
    }
    if (track.sample(nowMs) && nowMs > 3000) {
      const shownMs = track.timeMs - EPOCH_MS;
      const [x, y] = circle(shownMs);
      worstM = Math.max(worstM, Math.hypot(track.position.x - x, track.position.y - y));
      assert.ok(nowMs - shownMs < 200 && Math.abs(track.signal("rpm") - shownMs) < 1);
    }
  }
  assert.ok(worstM < 0.02, `${worstM} m`);
  assert.equal(track.stats().view, "buffered");
});

test("poses are still read after the module's memory has grown", () => {
  const tracks = Array.from({ length: 3000 }, (_, index) => {
    const track = new Track();
    track.push(0, { position: [index, 0, 0] }, { arrivedMs: 0 });
    track.sample(0);
    assert.ok(track.sample(1000));
    return track;
  });
  assert.ok(tracks.every((track, index) => track.position.x === index));
});

test("a bad state or setting is refused by name", () => {
  const track = new Track({ signals: { gear: "boolean" } });
  const signals = { gear: true };
  assert.throws(() => track.push(Number.NaN, { position: [0, 0, 0] }, { signals }), /a time must be a finite number/);
  assert.throws(() => track.push(0, { position: [0, 0] }, { signals }), { cause: "InvalidMotion" });
  assert.throws(() => track.push(0, { position: [0, 0, 0] }), /lacks signal "gear"/);
  assert.throws(() => new Track({ viewSettings: { maxDelay: 1 } }), /viewSettings: there is no setting "maxDelay"/);
});
