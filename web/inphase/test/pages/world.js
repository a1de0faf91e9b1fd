// What the tests' pages have: the package, the world of crates/inphase-test-web, and a frame loop.

import * as inphase from "../../dist/index.js";
import * as movement from "../../dist/movement.js";

const { listProperty, mapProperty, message, property, types } = inphase;

const NAME = property("name", types.string, { writer: "authority" });
const CARGO = listProperty("cargo", types.u16, { writer: "authority" });
const SCORES = mapProperty("scores", types.string, types.i32, { writer: "authority" });
const HEALTH = property("health", types.u8);
const CHAT = message("chat", types.string, { betweenPlayers: true });
const sample = types.struct({
  unsigned: types.tuple(types.u8, types.u16, types.u32, types.u64),
  signed: types.tuple(types.i8, types.i16, types.i32, types.i64),
  floats: types.tuple(types.f32, types.f64),
  flag: types.bool,
  text: types.string,
  bytes: types.bytes,
  targets: types.array(types.option(types.entityId)),
  places: types.map(types.u8, types.vec3),
  team: types.enumeration("Red", "Blue"),
  orders: types.array(
    types.union({ Wait: types.unit, Turn: types.quat, Buy: types.struct({ item: types.string, count: types.u16 }) }),
  ),
});
const SAMPLE = message("sample", sample, { betweenPlayers: true });

const PERSON = movement.character({ walkSpeedMps: 4.500000000000003 });
const CAR = movement.car();
const PLANE = movement.aircraft();

/** A part of the server's, with no models, so that the smaller module is tested too. */
const schema = {
  name: "web tests",
  kinds: {
    drone: { signals: { throttle: "unit" }, properties: [NAME, CARGO, SCORES, HEALTH] },
    buoy: {},
  },
  messages: [CHAT, SAMPLE],
};
const fullSchema = {
  ...schema,
  kinds: { ...schema.kinds, person: { model: PERSON }, car: { model: CAR }, plane: { model: PLANE } },
};
const level = {
  shapes: [
    {
      type: "mesh",
      vertices: new Float32Array([-3, 0, -6, 3, 0, -6, 0, 1.5, -12]),
      indices: new Uint16Array([0, 1, 2]),
    },
    { type: "box", centre: { x: 4, y: 0, z: -4 }, quaternion: [0.1, 0.2, 0, 0.97], size: [2, 0.7, 2] },
    {
      type: "heightField",
      centre: [0, -0.2, 0],
      spacingM: 20,
      columns: 41,
      heights: Float64Array.from({ length: 41 * 41 }, (_, index) => ((index * 7) % 5) / 20),
    },
  ],
  kinds: { car: { carSeats: true } },
};

/** Only a broken build takes this long. */
const PATIENCE_MS = 90_000;
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** Waits for `check` to give something, and gives that. */
async function until(check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${check}`);
}

/** The cause and message that a call throws or rejects with. */
async function failure(call) {
  try {
    await call();
  } catch (error) {
    if (!(error instanceof inphase.InphaseError)) throw error;
    return `${error.cause}: ${error.message}`;
  }
  return "no error";
}

/** Connects, and starts a frame loop which calls `beforeFrame` and `onFrame` if the test has set them. */
async function join(url, { hasModels = false, ...options } = {}) {
  const client = await inphase.connect(
    url,
    hasModels ? fullSchema : schema,
    hasModels ? { level, ...options } : options,
  );
  const events = [];
  for (const type of ["appear", "gone", "change", "gain", "lose", "startscene", "error", "disconnect"]) {
    client.on(type, (...values) => {
      const words = values.map((value) => value?.id ?? value?.cause ?? value?.name ?? value);
      events.push([type, ...words.filter((word) => typeof word !== "object")].join(" ").trim());
    });
  }
  Object.assign(globalThis, { client, events, frames: 0 });
  requestAnimationFrame(function frame(timeMs) {
    globalThis.frames++;
    globalThis.beforeFrame?.();
    client.update(timeMs);
    globalThis.onFrame?.();
    requestAnimationFrame(frame);
  });
  globalThis.native = await until(() => client.entities.find((entity) => entity.get(NAME) === "Nätive"));
}

/** How far the native client's drone is drawn from its true path at the instant shown. */
function nativeErrorM() {
  const { native, client } = globalThis;
  const angle = ((client.timeMs - native.stats().delayMs) / 1000) * 0.5;
  const { x, y, z } = native.position;
  return Math.hypot(x - 20 * Math.cos(angle), y - 50, z - 20 * Math.sin(angle));
}

Object.assign(globalThis, { inphase, movement, schema, fullSchema, level, sleep, until, failure, join, nativeErrorM });
Object.assign(globalThis, { NAME, CARGO, SCORES, HEALTH, CHAT, SAMPLE, PERSON, CAR, PLANE });
