// Typed listeners.

import { wrongType } from "./postcard.js";

// biome-ignore lint/suspicious/noExplicitAny: each key has its own arguments, which the callers' signatures check
export type Listener = (...values: any[]) => void;

export class Emitter {
  readonly #listeners = new Map<string, readonly Listener[]>();

  add(key: string, listener: Listener): () => void {
    if (typeof listener !== "function") throw wrongType(listener, "a function to call");
    this.#listeners.set(key, [...(this.#listeners.get(key) ?? []), listener]);
    return () => this.remove(key, listener);
  }

  remove(key: string, listener: Listener): void {
    this.#listeners.set(key, this.#listeners.get(key)?.filter((each) => each !== listener) ?? []);
  }

  /** Returns whether anyone listened. */
  emit(key: string, ...values: unknown[]): boolean {
    const listeners = this.#listeners.get(key) ?? [];
    for (const listener of listeners) call(listener, ...values);
    return listeners.length > 0;
  }
}

/** As in the DOM, a listener that throws is reported, and costs the others nothing. */
export function call(listener: Listener, ...values: unknown[]): void {
  try {
    listener(...values);
  } catch (error) {
    reportError(error);
  }
}
