// Uses the pages that .ci/report has made, as a person would.

const assert = require("node:assert/strict");
const { join } = require("node:path");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const { CHROMIUM, PAGES, SCREENSHOTS } = process.env;
// The fixture's names are markup.
const PLANE = "</script><img src=x onerror=alert(1)> 1#0";
const VIEWER = "<a href='x'>viewer</a>";
const PATIENCE_MS = 120_000;
let browser;

before(async () => (browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu"] })));
after(() => browser?.close());

function withPage(name, title, use) {
  test(`${name}: ${title}`, async () => {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, offline: true });
    const [url, complaints] = [pathToFileURL(join(PAGES, `${name}.html`)).href, []];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("console", (message) => complaints.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => complaints.push(`error: ${error.stack}`));
    page.on("dialog", (dialog) => complaints.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => request.url() === url || complaints.push(`request: ${request.url()}`));
    try {
      await page.goto(url);
      assert.deepEqual(complaints, []);
      await page.waitForSelector("main[aria-busy=false]");
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), fullPage: true });
      await use(page);
    } finally {
      await page.close();
      assert.deepEqual(complaints, []);
    }
  });
}

const spanOf = (page) => page.$eval("#timeline", ({ layout }) => layout.xaxis.range[1] - layout.xaxis.range[0]);

async function assertIncludes(page, selector, ...texts) {
  const found = await page.textContent(selector);
  texts.forEach((text) => assert.ok(found.includes(text), `no "${text}" in ${selector}: ${found}`));
}

async function dragAcross(page, selector) {
  const { x, y, width, height } = await page.locator(`${selector} .nsewdrag`).first().boundingBox();
  const shown = await page.textContent("#range");
  await page.mouse.move(x + 0.4 * width, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + 0.6 * width, y + height / 2, { steps: 3 });
  await page.mouse.up();
  await page.waitForFunction((shown) => document.getElementById("range").textContent !== shown, shown);
}

withPage("fixture", "it opens on the worst moment, zooms, and keeps names as text", async (page) => {
  await assertIncludes(page, ".moment[aria-pressed=true]", `${PLANE} jumped`, "Packet loss", VIEWER);
  for (const selector of [".moment", "#timeline"]) {
    const { y, height } = await page.locator(selector).first().boundingBox();
    assert.ok(y + height <= 900, `${selector} is not on the first screen`);
  }
  await assertIncludes(page, "#timeline", `to ${VIEWER}`, "owned by pilot");
  await assertIncludes(page, "#bandwidth", PLANE, "all datagrams down");
  await assertIncludes(page, "#path", "true", "drawn");
  await assertIncludes(page, "#corrections", "state.speed_mps", "0.0 → 3.0", "<i>ice</i>");
  await assertIncludes(page, "#events", "now moved by the server");

  const opening = await spanOf(page);
  await dragAcross(page, "#timeline");
  assert.ok(Math.abs((await spanOf(page)) / opening - 0.2) < 0.02);
  await page.click("#whole");
  assert.ok(Math.abs((await spanOf(page)) - 6) < 0.1);
  await dragAcross(page, "#overview");
  assert.ok(Math.abs((await spanOf(page)) - 1.2) < 0.1);

  await page.click("#corrections tbody tr");
  await assertIncludes(page, "#subject option:checked", "puck");
  for (let index = 0; index < (await page.locator("#subject option").count()); index++) {
    await page.selectOption("#subject", { index });
  }
  assert.equal(await page.locator("img, a, i").count(), 0);
});

withPage("calm-server", "it says that nothing jumped, and plots states", async (page) => {
  await assertIncludes(page, "#moments", "Nothing jumped");
  await assertIncludes(page, "#timeline", "Age of each state");
  assert.ok(await page.isHidden("#property-changes"));
});

withPage("properties", "it lists changes, keeps a player's text as text, and plots no scoreboard", async (page) => {
  await assertIncludes(page, "#first-values", "=1+1;<img src=x onerror=alert(1)>", "0x1e05");
  await assertIncludes(page, "#property-changes", "health", "999", "slot 0", "scoreboard", "round 0");
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(!(await page.textContent("#subject")).includes("scoreboard"));
  for (const entity of ["scoreboard", "soldier"]) {
    await page.click("#whole");
    await page.locator("#property-changes tbody tr", { hasText: entity }).first().click();
    assert.ok((await spanOf(page)) < 3);
  }
  await page.setViewportSize({ width: 420, height: 800 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= 420);
});

withPage("handover", "it shows each tenure, in the dark and on a phone too", async (page) => {
  await page.click("#events tbody tr");
  await assertIncludes(page, "#timeline", "moved by the server");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 420, height: 800 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= 420);
});
