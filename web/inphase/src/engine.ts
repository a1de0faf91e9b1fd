// The core, compiled to WebAssembly. There are two builds, so that only a game with models downloads their code.

import type * as Bindings from "../wasm/core/bindings.js";
import { InphaseError } from "./errors.js";

export type Engine = typeof Bindings;
export type Session = Bindings.Session;

export const coreEngine = loader(
  () => import("../wasm/core/bindings.js"),
  () => new URL("../wasm/core/bindings_bg.wasm", import.meta.url),
);

/** Loads a build once, or again after a failure. */
export function loader(importGlue: () => Promise<Engine>, locate: () => URL): () => Promise<Engine> {
  let loading: Promise<Engine> | undefined;
  const load = async () => {
    try {
      const [engine, source] = await Promise.all([importGlue(), open(locate())]);
      await engine.default({ module_or_path: source });
      return engine;
    } catch (error) {
      loading = undefined;
      throw new InphaseError("Unavailable", `inphase's WebAssembly did not load from ${locate()}: ${error}`);
    }
  };
  return () => {
    loading ??= load();
    return loading;
  };
}

interface NodeProcess {
  getBuiltinModule(name: "node:fs"): { readFileSync(path: URL): BufferSource };
}

/** Node cannot fetch a file. An import of its `fs` would upset bundlers. */
function open(url: URL): Promise<Response> | BufferSource {
  const { process } = globalThis as { process?: NodeProcess };
  return url.protocol === "file:" && process ? process.getBuiltinModule("node:fs").readFileSync(url) : fetch(url);
}

/** JSON for the models and their level. It has no NaN, which would pass for a missing value, and no typed arrays or three.js classes. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, replaced) {
    const original = this[key];
    if (typeof original === "number" && !Number.isFinite(original)) {
      throw new InphaseError("InvalidConfig", `${key} must be a finite number, not ${original}`);
    }
    if (ArrayBuffer.isView(original)) return Array.from(original as Uint8Array);
    if (typeof original !== "object" || original === null || !("x" in original && "z" in original)) return replaced;
    const { x, y, z, w } = original as Record<string, unknown>;
    return w === undefined ? [x, y, z] : [x, y, z, w];
  });
}

/** Text travels as UTF-8. */
export function toBytes(value: string | Uint8Array = ""): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (typeof value === "string") return new TextEncoder().encode(value);
  throw new InphaseError("WrongType", `expected a string or a Uint8Array, not ${typeof value}`);
}
