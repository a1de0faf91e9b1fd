// A page and a native client in one world.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { test } from "node:test";
import { isFirefox, joined, open, start, until } from "./harness.js";

joined("a page and a native client each see the other's motion and state", {}, async ({ page, host, sees }) => {
  const seen = await page.evaluate(async () => {
    await until(() => client.stats().isClockLocked && nativeErrorM() < 0.02);
    const state = [
      native.get(CARGO),
      [...native.get(SCORES)],
      native.get(HEALTH) ?? "unset",
      native.signal("throttle"),
    ];
    return [native.kind, new TextDecoder().decode(native.payload), native.authority, native.isOwned, ...state];
  });
  assert.deepEqual(seen, ["drone", "native", "owner", false, [3, 300, 3], [["laps", -70_000]], "unset", 0.75]);

  const id = await page.evaluate(() => {
    const path = () => ({ position: [(client.timeMs / 1000) * 3, 1, -2], quaternion: { x: 0, y: 0.6, z: 0, w: 0.8 } });
    globalThis.mine = client.spawn("drone", path());
    globalThis.onFrame = () => mine.publish(path());
    mine.setSignal("throttle", 0.25);
    mine.set(NAME, "Wéb 🛩");
    mine.set(CARGO, [1, 2, 3]);
    mine.set(CARGO, [1, 65535, 2, 3]);
    mine.set(SCORES, new Map([["wins", -1]]));
    return mine.id;
  });
  const mine = await sees(id, ({ position, timeS, velocity }) => {
    return Math.abs(position.x - 3 * timeS) < 0.01 && Math.abs(velocity.x - 3) < 0.05;
  });
  assert.deepEqual(
    [mine.name, mine.cargo, mine.scores, mine.throttle],
    ["Wéb 🛩", [1, 65535, 2, 3], { wins: -1 }, 0.25],
  );
  assert.ok(Math.hypot(mine.position.y - 1, mine.position.z + 2, mine.rotation.y - 0.6, mine.rotation.w - 0.8) < 0.003);

  await host.ask(`damage ${id}`);
  await page.evaluate(() => until(() => mine.get(HEALTH) === 70 && events.includes(`change ${mine.id} health`)));
  await page.evaluate(async () => {
    globalThis.onFrame = undefined;
    mine.despawn();
    await until(() => events.includes(`gone ${mine.id} true`) && !client.entities.includes(mine));
  });
  await until(async () => !(id in (await host.ask("report")).seen));
});

joined("messages of every type go to Rust and back", {}, async ({ page, host }) => {
  const [sent, returned, bytes] = await page.evaluate(async () => {
    const sample = {
      unsigned: [255, 300, 2 ** 32 - 1, 2n ** 64n - 1n],
      signed: [-128, -300, -(2 ** 31), -(2n ** 63n)],
      floats: [0.5, 0.1],
      flag: true,
      text: "naïve 🛩",
      bytes: new Uint8Array([0, 200]),
      targets: [null, "4000000000#7"],
      places: new Map([[9, { x: 1, y: -2, z: 3.5 }]]),
      team: "Blue",
      orders: [
        { type: "Wait", value: null },
        { type: "Buy", value: { item: "fuel", count: 2 } },
      ],
    };
    const returned = new Promise((resolve) => client.onMessage(SAMPLE, resolve));
    const bytes = new Promise((resolve) => client.on("bytes", resolve));
    globalThis.lines = [];
    client.onMessage(CHAT, (line, from) => lines.push([line, from === native.controllerId]));
    client.send(CHAT, "hello", "everyone");
    client.send(SAMPLE, sample, { client: native.controllerId });
    client.sendBytes(Uint8Array.from({ length: 64_000 }, (_, index) => index % 251));
    const plain = (_, value) => (typeof value === "bigint" ? `${value}n` : value instanceof Map ? [...value] : value);
    return [JSON.stringify(sample, plain), JSON.stringify(await returned, plain), [...(await bytes)]];
  });
  assert.equal(returned, sent);
  assert.deepEqual(bytes, Array.from({ length: 64_000 }, (_, index) => index % 251).reverse());
  assert.deepEqual((await host.ask("report")).heard, [
    "hello",
    "Sample { unsigned: (255, 300, 4294967295, 18446744073709551615), " +
      "signed: (-128, -300, -2147483648, -9223372036854775808), floats: (0.5, 0.1), flag: true, " +
      'text: "naïve 🛩", bytes: [0, 200], targets: [None, Some(EntityId { spawner: 4000000000, serial: 7 })], ' +
      'places: {9: Vec3 { x: 1.0, y: -2.0, z: 3.5 }}, team: Blue, orders: [Wait, Buy { item: "fuel", count: 2 }] }',
  ]);
  await host.ask("say howdy");
  assert.deepEqual(await page.evaluate(() => until(() => lines.length === 2 && lines)), [
    ["hello", false],
    ["howdy", true],
  ]);
});

joined("a page takes over the native client's drone, and hands it back", {}, async ({ page, host, sees }) => {
  const { id, clientId, nativeId, hidden, radiusM, speedMps } = await page.evaluate(async () => {
    const nativeId = native.controllerId;
    await until(() => client.stats().isClockLocked && nativeErrorM() < 0.02);
    // The server refuses a request for what is taken, and tells the owner, who hands it over.
    const gained = new Promise((resolve) => client.on("gain", (_, handover) => resolve(handover)));
    const refusal = await failure(() => native.requestAuthority());
    if (!refusal.startsWith("Taken")) throw new Error(refusal);
    const { position, velocity, hiddenState } = await gained;
    native.release();
    await until(() => native.authority === "server" && !native.isOwned);
    events.length = 0;
    if ((await native.requestAuthority()).position.y < 49) throw new Error("the second handover is elsewhere");
    globalThis.onFrame = () => native.isOwned && native.publish({ position: [0, 60, 0] });
    const [radiusM, speedMps] = [Math.hypot(position.x, position.z), Math.hypot(velocity.x, velocity.z)];
    return {
      id: native.id,
      clientId: client.id,
      nativeId,
      hidden: new TextDecoder().decode(hiddenState),
      radiusM,
      speedMps,
    };
  });
  assert.equal(hidden, "trimmed");
  assert.ok(Math.abs(radiusM - 20) < 1 && Math.abs(speedMps - 10) < 1, `${radiusM} m, ${speedMps} m/s`);
  await sees(id, ({ authority, position }) => authority === `Owner(ClientId(${clientId}))` && position.y > 59.99);

  await page.evaluate(async (nativeId) => {
    native.handOver(nativeId);
    await until(() => events.includes(`lose ${native.id}`) && nativeErrorM() < 0.02);
  }, nativeId);

  await host.ask("crowd 1");
  const refusals = await page.evaluate(async () => {
    const buoy = await until(() => client.entities.find(({ kind }) => kind === "buoy"));
    const forged = client.spawn("buoy");
    await until(() => !forged.exists);
    return [await failure(() => buoy.requestAuthority()), ...events.filter((line) => line.includes(forged.id))];
  });
  assert.match(refusals.join("\n"), /^NotAllowed: .*\nappear \S+\nerror NotAllowed \S+\ngone \S+ true$/);
});

joined("a page comes back to its entities after its link fails", {}, async ({ page, host, sees, logs }) => {
  const [id, clientId] = await page.evaluate(() => {
    globalThis.mine = client.spawn("drone", { position: [5, 6, 7] });
    mine.set(NAME, "kept");
    return [mine.id, client.id];
  });
  await sees(id, ({ name }) => name === "kept");
  await host.ask(`cut ${clientId}`);
  const back = await page.evaluate(async () => {
    await until(() => events.includes("disconnect TimedOut"));
    const away = [
      client.isConnected,
      client.entities.length,
      await failure(() => mine.publish({ position: [0, 0, 0] })),
    ];
    await Promise.all([client.reconnect(), client.reconnect()]);
    const again = await until(() => client.entities.find((entity) => entity.isOwned));
    return [...away, again.id, again.get(NAME), Math.round(again.position.y), mine.exists];
  });
  assert.deepEqual(back, [false, 0, `UnknownEntity: entity ${id} has gone`, id, "kept", 6, false]);
  await logs(/^Rejoined/);

  // It need not wait for the old connection to fail.
  await page.evaluate(async () => {
    await client.reconnect();
    await until(() => client.entities.find((entity) => entity.isOwned));
  });
  await host.ask(`kick ${await page.evaluate(() => client.id)}`);
  await page.evaluate(() => until(() => events.at(-1) === "disconnect Kicked"));
});

joined("a page that leaves has its last messages delivered", {}, async ({ page, host, logs }) => {
  await page.evaluate(async () => {
    client.simulateLink({ roundTripMs: 300 });
    client.send(CHAT, "goodbye", "everyone");
    await client.close();
    if (events.at(-1) !== "disconnect Left") throw new Error(events.join());
  });
  await logs(/^Left .*cause: Left/);
  await until(async () => (await host.ask("report")).heard.includes("goodbye"));
});

joined("a simulated link adds delay and loss, and a present view stays close", {}, async ({ page }) => {
  const { roundTripMs, lostShare } = await page.evaluate(async () => {
    native.setView("present");
    client.simulateLink({ roundTripMs: 200, jitterMs: 10, lossPercent: 20 });
    const before = client.stats();
    await until(() => client.stats().datagramsSent > before.datagramsSent + 150);
    await until(
      () => native.stats().view === "present" && Math.abs(native.stats().delayMs) < 1 && nativeErrorM() < 0.1,
    );
    const { roundTripMs, datagramsLost, datagramsSent } = client.stats();
    return { roundTripMs, lostShare: (datagramsLost - before.datagramsLost) / (datagramsSent - before.datagramsSent) };
  });
  assert.ok(roundTripMs > 185 && lostShare > 0.05 && lostShare < 0.5, `${roundTripMs} ms, ${lostShare} lost`);
});

joined(
  "reading 1,000 poses allocates nothing",
  { skip: isFirefox && "only Chromium tells" },
  async ({ page, host }) => {
    await host.ask("crowd 999");
    const { count, bytes, last } = await page.evaluate(async () => {
      await until(() => client.entities.length === 1000);
      const poses = new Float32Array(7000);
      const read = (times) => {
        const before = performance.memory.usedJSHeapSize;
        for (let time = 0; time < times; time++) client.readPoses(poses);
        return performance.memory.usedJSHeapSize - before;
      };
      // Until a function is compiled, the engine boxes each number that it reads.
      const bytes = await until(() => {
        const grown = read(1000);
        return grown >= 0 && grown < 1000 && [grown];
      });
      const place = 7 * client.entities.findLastIndex(({ kind }) => kind === "buoy");
      return { count: client.readPoses(poses), bytes, last: [...poses.subarray(place, place + 7)] };
    });
    assert.equal(count, 1000);
    assert.ok(bytes[0] < 1000);
    assert.deepEqual([last[0], ...last.slice(2)].map(Math.round), [998, 100, 0, 0, 0, 1]);
  },
);

test("events wait for a page that is slow to listen", async (context) => {
  const host = await start(context, "inphase-test-host");
  const page = await open(context);
  await page.evaluate(async (url) => {
    globalThis.client = await inphase.connect(url, schema);
  }, host.url);
  await until(async () => Object.keys((await host.ask("report")).seen).length > 0);
  await host.ask("say early");
  const heard = await page.evaluate(async () => {
    await sleep(1000);
    const line = await new Promise((resolve) => client.onMessage(CHAT, resolve));
    await until(() => client.entities.length > 0);
    return [line, await new Promise((resolve) => client.on("appear", ({ kind }) => resolve(kind)))];
  });
  assert.deepEqual(heard, ["early", "drone"]);
});

test("connecting to a silent server times out, or can be given up", async (context) => {
  const silent = createSocket("udp4").bind(0, "127.0.0.1");
  context.after(() => silent.close());
  await once(silent, "listening");
  const page = await open(context);
  const outcomes = await page.evaluate(async (url) => {
    const digests = ["0".repeat(64)];
    const timedOut = await failure(() => inphase.connect(url, schema, { digests, timeoutMs: 300 }));
    const signal = AbortSignal.timeout(300);
    const abandoned = await inphase.connect(url, schema, { digests, signal }).catch(({ name }) => name);
    delete globalThis.WebTransport;
    return [timedOut, abandoned, await failure(() => inphase.connect(url, schema))];
  }, `https://127.0.0.1:${silent.address().port}`);
  assert.match(outcomes.join("\n"), /^TimedOut: no answer from .*\nTimeoutError\nUnsupported: this browser has no/);
});

joined("the cue of an entity that lasts less than a frame is played", {}, async ({ page, host, context }) => {
  const viewer = await open(context);
  await viewer.evaluate(async (url) => {
    await join(url, {});
    client.on("cue", (_, cue) => {
      globalThis.heard = [cue.entityId, new TextDecoder().decode(cue.bytes)];
    });
  }, host.url);
  const id = await page.evaluate(async () => {
    const shell = client.spawn("drone", { position: [0, 0, 0] });
    shell.raiseCue("hit");
    shell.despawn();
    return shell.id;
  });
  assert.deepEqual(await viewer.evaluate(() => until(() => globalThis.heard)), [id, "hit"]);
});
