// The bytes of postcard's format (https://postcard.jamesmunns.com/wire-format), in which Rust peers write values.

import { InphaseError } from "./errors.js";

/** How values of type `T` travel. `types` has the plain ones, and ways to combine them. */
export interface Type<T> {
  /** The outermost type, which is all that peers compare. */
  readonly outermost: string;
  write(value: T, writer: Writer): void;
  read(reader: Reader): T;
}

export function wrongType(value: unknown, expected: string): InphaseError {
  return new InphaseError("WrongType", `expected ${expected}, not ${describe(value)}`);
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (typeof value === "function") return "a function";
  if (typeof value === "object" && value !== null) return "an object";
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  return typeof value === "bigint" ? `${value}n` : String(value);
}

/** A wrong type is refused where it is declared, rather than when the first value is sent. */
export function checkTypes(...types: readonly unknown[]): void {
  for (const type of types) {
    if ((type as Type<unknown> | undefined)?.outermost !== undefined) continue;
    throw wrongType(type, "a type, such as types.f64, types.string or types.struct({ count: types.u8 })");
  }
}

/** Writes one part of a value. An error names the part. */
export function writePart<T>(name: string, type: Type<T>, value: T, writer: Writer): void {
  try {
    type.write(value, writer);
  } catch (error) {
    throw error instanceof InphaseError ? new InphaseError(error.cause, `${name}: ${error.message}`) : error;
  }
}

export class Writer {
  readonly bytes: number[] = [];
  /** The entities that the value names. A message waits for them to appear. */
  readonly entities = new Set<string>();

  append(bytes: Uint8Array): void {
    for (const byte of bytes) this.bytes.push(byte);
  }

  /** Seven bits to a byte, the lowest first. */
  varint(value: bigint | number): void {
    let rest = BigInt(value);
    for (; rest > 127n; rest >>= 7n) this.bytes.push(Number(rest & 127n) | 128);
    this.bytes.push(Number(rest));
  }
}

/** Throws where the bytes are not of the type asked for. */
export class Reader {
  readonly #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get remaining(): number {
    return this.#bytes.length - this.#at;
  }

  take(count: number): Uint8Array {
    if (count > this.remaining) throw new RangeError("the value ends early");
    this.#at += count;
    return this.#bytes.subarray(this.#at - count, this.#at);
  }

  varint(bits: number): bigint {
    let value = 0n;
    for (let shift = 0; shift < bits; shift += 7) {
      const [byte] = this.take(1);
      value |= BigInt(byte & 127) << BigInt(shift);
      if (byte < 128 && value >> BigInt(bits) === 0n) return value;
      if (byte < 128) break;
    }
    throw new RangeError(`a number has over ${bits} bits`);
  }

  /** Every item takes a byte at least, so a peer cannot claim more of them than it has sent. */
  length(): number {
    const length = Number(this.varint(32));
    if (length > this.remaining) throw new RangeError("the value ends early");
    return length;
  }
}

export function encode<T>(type: Type<T>, value: T, writer = new Writer()): Uint8Array {
  type.write(value, writer);
  return Uint8Array.from(writer.bytes);
}

/** `undefined` unless the bytes are exactly one `T`: a peer's fault is not the game's error. */
export function decode<T>(type: Type<T>, bytes: Uint8Array): T | undefined {
  const reader = new Reader(bytes);
  try {
    const value = type.read(reader);
    return reader.remaining === 0 ? value : undefined;
  } catch {
    return undefined;
  }
}
