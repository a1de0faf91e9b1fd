// A real browser, real servers, and a web server for the pages, all on loopback. `.ci/web` says where the programs are.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import puppeteer from "puppeteer-core";

export const { PROGRAMS, BROWSER_PATH, GAME } = process.env;
export const PACKAGE = join(import.meta.dirname, "..");
export const isFirefox = /firefox/i.test(BROWSER_PATH);
/** Only a broken build takes this long. */
const PATIENCE_MS = 90_000;
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
const PAGE = '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/test/pages/world.js"></script>';

let browser;
let site;

before(async () => {
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  browser = await puppeteer.launch({
    browser: isFirefox ? "firefox" : "chrome",
    executablePath: BROWSER_PATH,
    protocolTimeout: 300_000,
    timeout: PATIENCE_MS,
    args: isFirefox ? [] : [...asRoot, "--disable-gpu", "--disable-component-update", "--enable-precise-memory-info"],
    // A hidden tab must be slowed as it is for a player.
    ignoreDefaultArgs: [
      "--disable-background-timer-throttling",
      "--disable-backgrounding-occluded-windows",
      "--disable-renderer-backgrounding",
    ],
  });
  site = await serveFiles((path) => (path.startsWith("/game/") ? join(GAME, path.slice(6)) : join(PACKAGE, path)));
});
after(async () => {
  site?.close();
  await browser?.close();
});

/** `/` is the tests' own page, with the content security policy in its query. `/wait` answers late. */
export async function serveFiles(locate) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    if (pathname === "/wait") await sleep(Number(searchParams.get("ms")));
    const policy = searchParams.has("policy") ? { "content-security-policy": searchParams.get("policy") } : {};
    const body = pathname === "/" ? PAGE : await readFile(locate(pathname)).catch(() => undefined);
    const type = TYPES[extname(pathname)] ?? "text/html";
    response.writeHead(body === undefined ? 404 : 200, { "content-type": type, ...policy }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** Waits for `check` to give something, and gives that. */
export async function until(check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const value = await check();
    if (value) return value;
  }
  assert.fail(`gave up waiting for ${check}`);
}

/** Starts a program whose first line of output is JSON, and ends it with the test. */
export async function start(context, program, ...args) {
  const child = spawn(join(PROGRAMS, program), args, { stdio: ["pipe", "pipe", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  context.after(() => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const answer = async () => {
    for (let text = ""; ; ) {
      const { value } = await lines.next();
      text += value ?? assert.fail(`${program} ended: ${log}`);
      if (/^[^\s].*(?<!\{)$|^\}$/.test(value)) return JSON.parse(text);
    }
  };
  const ask = (command) => {
    child.stdin.write(`${command}\n`);
    return answer();
  };
  return { ...(await answer()), ask, child };
}

/** Opens a tab that closes with the test. An uncaught error in it fails the test. */
export async function open(context, { url, policy, prepare } = {}) {
  const page = await browser.newPage();
  const errors = [];
  page.setDefaultTimeout(PATIENCE_MS);
  // Firefox counts what a policy blocks as an error of the page's.
  page.on("pageerror", ({ message }) => (policy && message.startsWith("Content-Security")) || errors.push(message));
  context.after(async () => {
    if (!page.isClosed()) await page.close();
    assert.deepEqual(errors, []);
  });
  if (prepare) await page.evaluateOnNewDocument(prepare);
  await page.goto(url ?? `${site.url}/?${new URLSearchParams(policy ? { policy } : {})}`);
  return page;
}

/** A test with a page that has joined the test host, where a native client is flying. */
export function joined(title, options, use) {
  test(title, { skip: options.skip }, async (context) => {
    const host = await start(context, "inphase-test-host");
    const page = await open(context, options);
    await page.evaluate((url, options) => join(url, options), host.url, options.connect ?? {});
    const sees = (id, check = Boolean) =>
      until(async () => {
        const entity = (await host.ask("report")).seen[id];
        return entity && check(entity) && entity;
      });
    const logs = (pattern) => until(async () => (await host.ask("report")).log.find((line) => pattern.test(line)));
    await use({ page, host, sees, logs, context });
  });
}
