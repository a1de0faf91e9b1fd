// Prints the report of the wasm build, whose file is the argument.
const { readFileSync } = require("node:fs");

const { exports: wasm } = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(process.argv[2])));
const start = wasm.report_for_wasm();
const memory = Buffer.from(wasm.memory.buffer);
process.stdout.write(memory.subarray(start, memory.indexOf(0, start)));
