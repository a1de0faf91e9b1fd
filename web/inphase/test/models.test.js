// The ready-made models, from JavaScript and from a Rust game in a page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { joined, open, start } from "./harness.js";

const connect = { hasModels: true };

joined("a predicted character jumps, gets into a car and drives it", { connect }, async ({ page, host, sees }) => {
  await host.ask("park");
  const { personId, carId, cues, wheels } = await page.evaluate(async () => {
    const car = await until(() => client.entities.find(({ kind }) => kind === "car"));
    const me = client.spawn("person", { position: [0, 0.5, 20] }, { predicted: true });
    const cues = [];
    client.on("cue", (entity, cue) => entity === me && cues.push(cue.of(PERSON).type));
    await until(() => me.state(PERSON).isGrounded);
    globalThis.beforeFrame = () => me.setInput(PERSON, { jump: !cues.includes("jumped") && frames % 10 < 5 });
    await until(() => cues.at(-1) === "landed" && cues.includes("jumped"));
    globalThis.beforeFrame = () => me.setInput(PERSON, me.seat ? {} : { seat: "nearest" });
    await until(() => car.isControlled && me.seat?.vehicle === car && me.seat.number === 0);
    globalThis.beforeFrame = () => car.setInput(CAR, { throttle: 0.5, steering: 0.3 });
    await until(() => car.state(CAR).speedMps > 3);
    return { personId: me.id, carId: car.id, cues, wheels: movement.wheels(car) };
  });
  assert.ok(cues.includes("satDown"), cues.join());
  assert.equal(wheels.length, 4);
  assert.ok(
    wheels[0].position.x < 0 && wheels[0].quaternion.y < 0 && wheels[0].spinRadPerS > 5,
    JSON.stringify(wheels),
  );
  for (const id of [carId, personId]) await sees(id, ({ position }) => position.x > 3 && position.z < 15);
  assert.deepEqual(await page.evaluate(() => events.filter((line) => line.startsWith("error"))), []);
});

joined("a page's predictions are the server's to the last bit", { connect }, async ({ page, sees }) => {
  const { planeId, corrections, bankRad } = await page.evaluate(async () => {
    const spawn = (kind, motion) => client.spawn(kind, motion, { predicted: true });
    const me = spawn("person", { position: [0, 0.5, 0] });
    const car = spawn("car", { position: [-60, 1.2, 60] });
    const plane = spawn("plane", { position: [0, 2000, 0], velocity: [0, 0, -55] });
    // A server that gets an input late repeats the last, so a steady one is right however busy the machine is.
    globalThis.beforeFrame = () => {
      me.setInput(PERSON, { forward: 1, right: 0.2, yawRad: -0.3 });
      car.setInput(CAR, { throttle: 0.3, steering: 0.5 });
      plane.setInput(PLANE, { throttle: 0.8, roll: 0.02 });
    };
    const { corrections } = await until(async () => {
      const before = client.stats().prediction;
      await sleep(1000);
      const start = client.stats().prediction;
      await sleep(2000);
      const end = client.stats().prediction;
      await sleep(1000);
      const after = client.stats().prediction;
      const wasClean = after.lateInputs === before.lateInputs && after.snaps === before.snaps;
      return wasClean && { corrections: end.corrections - start.corrections };
    });
    return { planeId: plane.id, corrections, bankRad: plane.state(PLANE).bankRad };
  });
  assert.equal(corrections, 0);
  assert.ok(bankRad > 0);
  await sees(planeId, ({ position, authority }) => authority.startsWith("Predicted") && position.z < -100);
});

joined("a level's digest is Rust's, so a page can load a scene", { connect }, async ({ page, host }) => {
  await host.ask("scene");
  const name = await page.evaluate(async () => {
    await until(() => client.scene);
    const { name } = await new Promise((resolve) => client.on("loadscene", resolve));
    client.finishLoading({ name, version: client.setLevel(level) });
    await until(() => events.includes("startscene"));
    client.setLevel({ shapes: level.shapes.slice(1) });
    client.spawn("person", { position: [0, 0.5, 0] }, { predicted: true });
    await until(() => events.some((line) => line.startsWith("error WrongWorld")));
    return name;
  });
  assert.equal(name, "hills");
});

test("a Rust game written for QuicClient plays in a page with no corrections", async (context) => {
  const host = await start(context, "inphase-test-host");
  const page = await open(context);
  const [states, report] = await page.evaluate(async (address) => {
    const game = await import("/game/game.js");
    await game.default({ module_or_path: "/game/game_bg.wasm" });
    return [game.finalStates(), await game.play(address)].map((json) => JSON.parse(json));
  }, host.address);
  assert.deepEqual(states, await host.ask("states"));
  assert.equal(report.corrections, 0);
  assert.ok(report.confirmedTicks > 120, `${report.confirmedTicks} ticks`);
  assert.deepEqual(report.kinds, ["drone", "person", "car", "plane"]);
});
