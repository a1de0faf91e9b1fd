// Prints the licence of every crate that is compiled into the WebAssembly, as those licences ask.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const TARGET = "wasm32-unknown-unknown";

function cargo(command) {
  const options = { cwd: join(import.meta.dirname, "../rust"), encoding: "utf8", maxBuffer: 1 << 28 };
  return execFileSync("cargo", [...command.split(" "), "--locked", "--quiet"], options);
}

// The metadata has each crate's folder, but only the tree leaves out what is never linked.
const tree = cargo(`tree --target ${TARGET} -p inphase-js-movement --edges normal,no-proc-macro --prefix none`);
const linked = new Set(tree.match(/^\S+ v\S+/gm));
const { packages } = JSON.parse(cargo(`metadata --format-version 1 --filter-platform ${TARGET}`));
const crates = packages.filter(({ name, version, source }) => source !== null && linked.has(`${name} v${version}`));

console.log(
  "inphase's WebAssembly is built with Rust's standard library (MIT OR Apache-2.0), and with these crates from",
);
console.log("https://crates.io. Their licences follow. A text that several share comes once.");
/** For each text, where it was printed. */
const printed = new Map();
for (const { name, version, license, manifest_path } of crates) {
  const folder = dirname(manifest_path);
  const files = readdirSync(folder).filter((file) => /^(LICEN[CS]E|COPYING|NOTICE)/i.test(file));
  console.log(`\n==== ${name} ${version}: ${license}`);
  if (files.length === 0) {
    // Apache's text names no holder, so ours serves.
    if (!/^(.* OR )?Apache-2\.0( OR .*)?$/.test(license)) throw new Error(`${name} comes with no text of ${license}`);
    console.log("Used under Apache-2.0, whose text is in LICENSE-APACHE.");
  }
  for (const file of files) {
    const text = readFileSync(join(folder, file), "utf8").trimEnd();
    console.log(printed.has(text) ? `---- ${file}: as ${printed.get(text)}` : `---- ${file}\n${text}`);
    if (!printed.has(text)) printed.set(text, `${file} of ${name} ${version}`);
  }
}
