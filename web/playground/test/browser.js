// Opens the playground in the Chromium that is on the PATH, or that CHROMIUM names.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** Only a failing test waits this long. */
const PATIENCE_MS = 90_000;

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "google-chrome"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (executablePath === undefined) throw new Error("Chromium is not on the PATH: install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
}

/**
 * A page that notes its errors and requests. Without a graphics card a frame can take a second, so it draws nothing
 * unless its `isDrawing` is set.
 * @param {import("playwright-core").Browser} browser
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function newPage(browser, options) {
  const page = await browser.newPage(options);
  /** @type {{ errors: string[], requests: string[] }} */
  const log = { errors: [], requests: [] };
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => log.errors.push(String(error)));
  page.on("console", (line) => {
    if (line.type() === "error" && !line.text().includes("net::")) log.errors.push(line.text());
  });
  page.on("request", (request) => log.requests.push(request.url()));
  await page.addInitScript(() => {
    for (const name of ["clear", "drawArrays", "drawElements"]) {
      const draw = Reflect.get(WebGL2RenderingContext.prototype, name);
      Reflect.set(
        WebGL2RenderingContext.prototype,
        name,
        /** @this {unknown} @param {unknown[]} values */
        function (...values) {
          if (Reflect.get(globalThis, "isDrawing")) draw.apply(this, values);
        },
      );
    }
  });
  return { page, log };
}
