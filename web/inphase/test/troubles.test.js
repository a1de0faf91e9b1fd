// What browsers do to a game: busy frames, coarse clocks, hidden tabs and closed pages.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { joined, open, until } from "./harness.js";

/** The least that the round trip seems to be over a few seconds, while each frame keeps the page's thread for 150 ms. */
function roundTripWhileBusyMs(page) {
  return page.evaluate(async () => {
    globalThis.onFrame = () => {
      client.flush();
      for (const end = performance.now() + 150; performance.now() < end; );
    };
    const first = frames;
    await until(() => frames > first + 30);
    let leastMs = Number.POSITIVE_INFINITY;
    await until(() => {
      leastMs = Math.min(leastMs, client.stats().roundTripMs);
      return frames > first + 45;
    });
    globalThis.onFrame = undefined;
    await until(() => nativeErrorM() < 0.02);
    return leastMs;
  });
}

joined("long frames do not look like a slow link", {}, async ({ page, context }) => {
  const roundTripMs = await roundTripWhileBusyMs(page);
  context.diagnostic(`round trip ${roundTripMs.toFixed(1)} ms`);
  assert.ok(roundTripMs < 35);
});

joined(
  "a page whose policy forbids workers still plays",
  { policy: "worker-src 'none'" },
  async ({ page, context }) => {
    assert.equal(page.workers().length, 0);
    context.diagnostic(`round trip ${(await roundTripWhileBusyMs(page)).toFixed(1)} ms`);
  },
);

for (const stepMs of [1, 100 / 6]) {
  const prepare = `{
    const now = performance.now.bind(performance), frame = requestAnimationFrame;
    performance.now = () => Math.floor(now() / ${stepMs}) * ${stepMs};
    requestAnimationFrame = (callback) => frame(() => callback(performance.now()));
  }`;
  joined(
    `a clock with steps of ${stepMs.toFixed(0)} ms locks and stays locked`,
    { prepare },
    async ({ page, sees }) => {
      const { id, resets, backwardMs } = await page.evaluate(async () => {
        const path = () => ({ position: [(client.timeMs / 1000) * 3, 0, 0] });
        const mine = client.spawn("drone", path());
        await until(() => client.stats().isClockLocked);
        let [lastMs, backwardMs] = [0, 0];
        globalThis.onFrame = () => {
          mine.publish(path());
          backwardMs = Math.max(backwardMs, lastMs - client.timeMs);
          lastMs = client.timeMs;
        };
        await sleep(8000);
        await until(() => nativeErrorM() < 0.02);
        return { id: mine.id, resets: client.stats().clockResets, backwardMs };
      });
      assert.deepEqual([resets, backwardMs], [0, 0]);
      await sees(id, ({ position, timeS }) => Math.abs(position.x - 3 * timeS) < 0.01);
    },
  );
}

joined(
  "a tab that is hidden for a minute lets go of the controls, hears messages, and plays on",
  { connect: { hasModels: true } },
  async ({ page, host, sees, context }) => {
    const id = await page.evaluate(() => {
      globalThis.me = client.spawn("person", { position: [30, 0.5, 0] }, { predicted: true });
      globalThis.beforeFrame = () => me.setInput(PERSON, { forward: 1 });
      globalThis.lines = [];
      client.onMessage(CHAT, (line) => lines.push([line, document.hidden]));
      return me.id;
    });
    const speedMps = ({ velocity }) => Math.hypot(velocity.x, velocity.z);
    await sees(id, (person) => speedMps(person) > 4);

    await (await open(context)).bringToFront();
    await until(() => page.evaluate(() => document.hidden));
    const stopped = await sees(id, (person) => speedMps(person) < 0.01);
    const framesBefore = await page.evaluate(() => frames);
    await sleep(60_000);
    await host.ask("say still-there?");
    assert.deepEqual(await until(() => page.evaluate(() => lines[0])), ["still-there?", true]);
    const { seen, log } = await host.ask("report");
    assert.ok(Math.abs(seen[id].position.z - stopped.position.z) < 0.5);
    assert.deepEqual(
      log.filter((line) => /^(Away|Left)/.test(line)),
      [],
    );
    assert.ok((await page.evaluate(() => frames)) - framesBefore < 100, "the tab was not really hidden");

    await page.bringToFront();
    await sees(id, (person) => speedMps(person) > 4);
    await page.evaluate(() => until(() => me.exists && nativeErrorM() < 0.02));
  },
);

joined("a page that is frozen for 40 s catches up", {}, async ({ page, host }) => {
  const frozen = page.evaluate(() => {
    const heard = new Promise((resolve) => client.onMessage(CHAT, resolve));
    // A request that blocks holds the thread without using the processor.
    const request = new XMLHttpRequest();
    request.open("GET", "/wait?ms=40000", false);
    request.send();
    return heard;
  });
  await sleep(20_000);
  await host.ask("say meanwhile");
  assert.equal(await frozen, "meanwhile");
  await page.evaluate(() => until(() => client.isConnected && native.exists && nativeErrorM() < 0.02));
  assert.deepEqual(
    (await host.ask("report")).log.filter((line) => /^(Away|Left)/.test(line)),
    [],
  );
});

for (const [how, leave] of [
  ["is closed", (page) => page.close()],
  ["goes elsewhere", (page) => page.goto("about:blank")],
]) {
  joined(`a page that ${how} leaves at once`, {}, async ({ page, host, sees, logs }) => {
    const id = await page.evaluate(() => client.spawn("drone").id);
    await sees(id);
    await leave(page);
    assert.match(await logs(/^(Left|Away)/), /^Left .*cause: Left/);
    await until(async () => !(id in (await host.ask("report")).seen));
  });
}
