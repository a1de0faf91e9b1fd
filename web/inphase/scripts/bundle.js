// Makes the package's JavaScript few files and small ones, since a page with no bundler downloads them as they are.

import { rmSync } from "node:fs";
import { build } from "rolldown";

// Classes and functions keep their names, for the console and for stack traces.
const output = { minify: true, keepNames: true };

await build({
  // The WebAssembly's JavaScript imports `wording`.
  input: ["index", "movement", "track", "wording"].map((name) => `src/${name}.ts`),
  external: /\/wasm\//,
  makeAbsoluteExternalsRelative: false,
  transform: { target: "es2022" },
  output: { ...output, dir: "dist", chunkFileNames: "shared-[hash].js", sourcemap: true },
});

for (const folder of ["wasm/core", "wasm/movement"]) {
  const file = `${folder}/bindings.js`;
  await build({ input: file, external: /\/dist\//, makeAbsoluteExternalsRelative: false, output: { ...output, file } });
  rmSync(`${folder}/snippets`, { recursive: true });
}
