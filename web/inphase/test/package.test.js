// The packed package, installed outside the checkout and used as its README says, with `inphase serve`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import * as vite from "vite";
import { open, PACKAGE, PROGRAMS, serveFiles, start, until } from "./harness.js";

const readme = readFileSync(join(PACKAGE, "README.md"), "utf8");
const blocks = (language) =>
  [...readme.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, code]) => code);
const folder = mkdtempSync(join(tmpdir(), "inphase-"));
const run = (program, ...args) => execFileSync(program, args, { cwd: folder, encoding: "utf8" }).trim();
const serve = (context, ...args) => start(context, "inphase", "serve", "--listen", "127.0.0.1:0", "--json", ...args);

before(() => {
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  // `.ci/web` has built what is packed. npm builds what it takes from git.
  const source = process.env.INSTALL_FROM ?? run("npm", "pack", "--silent", "--ignore-scripts", PACKAGE);
  run("npm", "install", "--loglevel", "error", "--prefer-offline", "--no-audit", source);
});
after(() => rmSync(folder, { recursive: true }));

/** Writes the README's page for a new server, and returns it. */
async function writePage(context, { hasImportMap }) {
  const { url } = await serve(context);
  const page = blocks("html")[0].replace("https://127.0.0.1:4433", url);
  writeFileSync(join(folder, "index.html"), hasImportMap ? page : page.replace(/.*importmap.*\n/, ""));
  return page;
}

function assertSmall(context, gzippedBytes) {
  context.diagnostic(`${gzippedBytes} bytes gzipped`);
  if (process.env.PROFILE !== "dev") assert.ok(gzippedBytes <= 350_000, `${gzippedBytes} bytes`);
}

async function assertTabsSeeEachOther(context, url) {
  const hasDot = (page, x, y) =>
    page.evaluate(
      (x, y) => document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data[3] > 0,
      x,
      y,
    );
  const tabs = [];
  for (const x of [100, 300]) {
    const page = await open(context, { url });
    const canvas = await (await page.waitForSelector("canvas")).boundingBox();
    await until(async () => {
      // Firefox reports no move to where the pointer is already.
      for (const y of [199, 200]) await page.mouse.move(canvas.x + x, canvas.y + y);
      return hasDot(page, x, 200);
    });
    tabs.push(page);
  }
  for (const page of tabs) {
    await page.bringToFront();
    await until(async () => (await hasDot(page, 100, 200)) && hasDot(page, 300, 200));
    assert.equal(await hasDot(page, 500, 200), false);
  }
}

test("the README's page has twenty lines at most, and works as a plain module", async (context) => {
  const page = await writePage(context, { hasImportMap: true });
  assert.ok(page.trim().split("\n").length <= 20);
  const fetched = new Set();
  const site = await serveFiles((path) => fetched.add(path) && join(folder, path));
  context.after(site.close);
  await assertTabsSeeEachOther(context, `${site.url}/index.html`);

  const files = [...fetched].filter((path) => path.startsWith("/node_modules/"));
  const bytes = files.reduce((sum, path) => sum + gzipSync(readFileSync(join(folder, path))).length, 0);
  assertSmall(context, bytes);
});

test("the README's ball is one, and goes on from owner to owner", async (context) => {
  // By name, as people write it.
  const url = (await serve(context)).url.replace("127.0.0.1", "localhost");
  const importMap = blocks("html")[0].split("\n")[0];
  writeFileSync(join(folder, "ball.html"), `<link rel="icon" href="data:,">${importMap}`);
  writeFileSync(join(folder, "ball.js"), blocks("js")[0].replace("https://127.0.0.1:4433", url));
  const site = await serveFiles((path) => join(folder, path));
  context.after(site.close);
  const openTab = async () => {
    const page = await open(context, { url: `${site.url}/ball.html` });
    await page.evaluate(async () => Object.assign(globalThis, await import("/ball.js")) && undefined);
    return page;
  };
  /** Runs a frame. The ball left 0 at 1 m/s, so `startS` is when, as long as no owner has made it jump. */
  const look = (page) =>
    page.evaluate(() => {
      const { id, isOwned, position } = frame(performance.now());
      const startS = client.timeMs / 1000 - position.x;
      return { id, isOwned, x: position.x, startS, balls: client.entities.length, clientId: client.id };
    });

  const ann = await openTab();
  const { id, startS } = await look(ann);
  const bob = await openTab();
  const untilBoth = (check) => until(async () => check(await look(ann), await look(bob)));
  await untilBoth((a, b) => a.balls === 1 && b.balls === 1 && b.id === id && b.x > 1 && a.isOwned && !b.isOwned);

  await ann.evaluate((to) => client.entities[0].handOver(to), (await look(bob)).clientId);
  await untilBoth((a, b) => !a.isOwned && b.isOwned && Math.abs(b.startS - startS) < 0.1);

  await bob.evaluate(() => client.close());
  await until(async () => (await look(ann)).isOwned);
  const { x } = await look(ann);
  await ann.evaluate(() => client.close());
  const cat = await openTab();
  await until(async () => {
    const seen = await look(cat);
    return seen.id === id && seen.isOwned && seen.balls === 1 && seen.x > x - 0.1;
  });
});

test("it has its licences, and the notices of the crates in both modules", () => {
  const read = (name) => readFileSync(join(folder, "node_modules/inphase", name), "utf8");
  assert.match(read("LICENSE-MIT"), /Permission is hereby granted/);
  assert.match(read("LICENSE-APACHE"), /Version 2\.0, January 2004/);
  const notices = read("LICENSE-THIRD-PARTY.txt");
  assert.match(notices, /^==== bytes \S+: MIT\n---- LICENSE\nCopyright/m);
  assert.match(notices, /^==== parry3d-f64 /m);
  assert.doesNotMatch(notices, /^==== (inphase|syn|walrus) /m);
});

test("the manifest for installs from git describes the same package", () => {
  const [own, root] = [".", "../.."].map((at) => JSON.parse(readFileSync(join(PACKAGE, at, "package.json"))));
  const installed = ({ keywords, scripts, devDependencies, private: isPrivate, "//": comment, ...rest }) => rest;
  assert.deepEqual(installed(root), installed(own));
});

test("it works with Vite's development server", async (context) => {
  await writePage(context, { hasImportMap: false });
  const server = await vite.createServer({ root: folder, logLevel: "error", server: { host: "127.0.0.1", port: 0 } });
  context.after(() => server.close());
  await server.listen();
  await assertTabsSeeEachOther(context, server.resolvedUrls.local[0]);
});

test("it works when Vite has built it", async (context) => {
  await writePage(context, { hasImportMap: false });
  await vite.build({ root: folder, logLevel: "error" });
  const site = await serveFiles((path) => join(folder, "dist", path));
  context.after(site.close);
  await assertTabsSeeEachOther(context, `${site.url}/index.html`);

  const assets = readdirSync(join(folder, "dist/assets"));
  assert.equal(assets.filter((name) => name.endsWith(".wasm")).length, 1);
  const bytes = assets.reduce((sum, name) => sum + gzipSync(readFileSync(join(folder, "dist/assets", name))).length, 0);
  assertSmall(context, bytes);
});

test("the README's TypeScript passes tsc with the package's own types", () => {
  mkdirSync(join(folder, "node_modules/@types"));
  symlinkSync(join(PACKAGE, "node_modules/@types/three"), join(folder, "node_modules/@types/three"));
  const sources = [...blocks("ts"), readFileSync(join(PACKAGE, "test/mistakes.ts"), "utf8")];
  for (const [index, code] of sources.entries()) writeFileSync(join(folder, `example-${index}.ts`), code);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "esnext",
    moduleResolution: "bundler",
    target: "es2022",
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["example-*.ts"] }));
  try {
    run(join(PACKAGE, "node_modules/.bin/tsc"));
  } catch (error) {
    assert.fail(error.stdout);
  }
});

test("inphase serve admits a page by its token, runs no model itself, and says when it stops", async (context) => {
  const key = ["--token-key", join(folder, "token.key")];
  run(join(PROGRAMS, "inphase"), "token", ...key, "--new-key");
  const token = run(join(PROGRAMS, "inphase"), "token", ...key, "--subject", "ann");
  const server = await serve(context, ...key, "--drain-s", "0");
  const page = await open(context);
  const refusal = await page.evaluate(
    async (url, token) => {
      const refusal = await failure(() => inphase.connect(url, fullSchema, { token: "wrong" }));
      const client = await inphase.connect(url, fullSchema, { token, level });
      globalThis.ended = new Promise((resolve) => client.on("disconnect", ({ cause }) => resolve(cause)));
      const me = client.spawn("person", { position: [30, 0.5, 0] });
      await until(() => {
        me.setInput(PERSON, { forward: 1 });
        client.update();
        return me.isOwned && me.position.z < -3;
      });
      return refusal;
    },
    server.url,
    token,
  );
  assert.match(refusal, /^Unauthorised: /);
  server.child.kill("SIGTERM");
  assert.equal(await page.evaluate(() => ended), "ShuttingDown");
});
