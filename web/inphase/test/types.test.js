import assert from "node:assert/strict";
import { test } from "node:test";
import { property, types } from "../dist/index.js";

const encode = (type, value) => property("any", type).split(value)[0];
const decode = (type, bytes) => property("any", type).join([bytes]);

test("numbers have the bytes in postcard's specification", () => {
  for (const [type, value, bytes] of [
    [types.u16, 127, [0x7f]],
    [types.u16, 16384, [0x80, 0x80, 0x01]],
    [types.u16, 65535, [0xff, 0xff, 0x03]],
    [types.i16, -65, [0x81, 0x01]],
    [types.i16, 32767, [0xfe, 0xff, 0x03]],
    [types.i8, -1, [0xff]],
    [types.f32, -32.005859375, [0x00, 0x06, 0x00, 0xc2]],
  ]) {
    assert.deepEqual([...encode(type, value)], bytes);
    assert.equal(decode(type, Uint8Array.from(bytes)), value);
  }
});

test("a value of another type is refused, never rounded or cut", () => {
  for (const [type, value] of [
    [types.u8, 256],
    [types.u8, 1.5],
    [types.i32, "1"],
    [types.u64, 1],
    [types.i64, 2n ** 63n],
    [types.bool, 0],
    [types.entityId, "1#4294967296"],
    [types.tuple(types.u8), [1, 2]],
    [types.vec3, { x: 1, y: 2 }],
    [types.union({ A: types.unit }), { type: "B" }],
  ]) {
    assert.throws(() => encode(type, value), { name: "InphaseError", cause: "WrongType" });
  }
});

test("bytes that are not exactly one value read as nothing", () => {
  for (const [type, bytes] of [
    [types.u16, [0xff, 0xff, 0x07]],
    [types.u16, [0x80, 0x80, 0x80, 0x00]],
    [types.u8, [1, 1]],
    [types.string, [1, 0xff]],
    [types.array(types.u8), [0xff, 0xff, 0xff, 0xff, 0x0f]],
    [types.enumeration("A"), [1]],
  ]) {
    assert.equal(decode(type, Uint8Array.from(bytes)), undefined);
  }
});

test("whatever reads from noise is written and read back the same", () => {
  const order = types.union({ Wait: types.unit, Go: types.tuple(types.i64, types.option(types.entityId)) });
  const type = types.struct({ orders: types.array(order), names: types.map(types.i16, types.string) });
  let [seed, read] = [1, 0];
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  for (let trial = 0; trial < 20_000; trial++) {
    const noise = Uint8Array.from({ length: random(12) }, () => (random(4) === 0 ? random(256) : random(3)));
    const value = decode(type, noise);
    if (value === undefined) continue;
    read++;
    assert.deepEqual(decode(type, encode(type, value)), value);
  }
  assert.ok(read > 200, `only ${read} were read`);
});
