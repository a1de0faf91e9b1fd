// The built page, in Chromium, against its real server. The package in ../inphase must have been built.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { buildPage, servePage, startServer } from "../host.js";
import { launch, newPage } from "./browser.js";

const LAPTOP = { viewport: { width: 900, height: 600 } };
const PHONE = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };

await buildPage();
let server = await startServer();
const site = await servePage(0, () => server.world);
const browser = await launch();
after(() => Promise.all([browser.close(), site.stop(), server.stop()]));

/**
 * @param {import("playwright-core").Page} page
 * @param {string} selector
 * @param {RegExp | string} hasText
 */
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: "attached" });

test("two players fly, drive, see each other's words as text, and outlast their server", async () => {
  const [laptop, phone] = [await newPage(browser, LAPTOP), await newPage(browser, PHONE)];
  await laptop.page.goto(site.url);
  await see(laptop.page, "#gauge", "follows the tanker");
  await see(laptop.page, "#subject", "Tanker");

  // At 46 m/s, half a second is 23 m.
  await laptop.page.click("label:has([value=spectator])");
  await see(laptop.page, "#error", /^[2-9]\d\.\d m$/);
  await laptop.page.click("label:has([value=present])");
  await see(laptop.page, "#error", /^\d+ cm$/);
  await laptop.page.click("label:has([value=poor])");
  await see(laptop.page, "#round-trip", /^(1[5-9]|[2-9]\d)\d ms$/);

  await laptop.page.keyboard.press("2");
  await laptop.page.keyboard.down("w");
  await see(laptop.page, "#gauge", /^[2-9]\d km\/h$/);
  await laptop.page.keyboard.up("w");

  await phone.page.goto(site.url);
  await see(phone.page, "#gauge", "follows the tanker");
  await phone.page.tap("label:has([value=walk])");
  await phone.page.tap("nav >> text=Chat");
  await phone.page.fill("#name", "<b>Bold</b>");
  await phone.page.fill("#line", "<img src=x> hello");
  await phone.page.tap("text=Send");
  await see(laptop.page, ".label:not(.bot)", "<b>Bold</b>");
  await see(laptop.page, ".line", "<b>Bold</b><img src=x> hello");
  assert.equal(await laptop.page.locator("#labels b, #lines b, #lines img").count(), 0);
  await see(laptop.page, "#crowd", "2, 11");
  for (const part of ["#mode", "nav", "aside", "#say", "#stick", "#action"]) {
    const box = await phone.page.locator(part).boundingBox();
    assert.ok(box && box.x >= 0 && box.x + box.width <= PHONE.viewport.width, `${part} fits a phone`);
  }
  await phone.page.goto("about:blank");
  await see(laptop.page, "#crowd", "1, 11");

  await server.stop();
  await laptop.page.getByText("The server has gone").waitFor();
  server = await startServer();
  await laptop.page.locator("#notice").waitFor({ state: "hidden" });
  await laptop.page.keyboard.press("3");
  await see(laptop.page, "#gauge", "follows the tanker");

  for (const { page, log } of [laptop, phone]) {
    const outside = log.requests.filter((url) => !/^(blob:)?http:\/\/127\.0\.0\.1:/.test(url));
    assert.deepEqual({ errors: log.errors, outside }, { errors: [], outside: [] });
    await page.close();
  }
});

test("a browser without WebTransport is told so", async () => {
  const { page } = await newPage(browser, PHONE);
  await page.addInitScript(() => Reflect.deleteProperty(globalThis, "WebTransport"));
  await page.goto(site.url);
  assert.equal(await page.textContent("#notice-title"), "This browser has no WebTransport");
});
