/**
 * The types of properties and messages. Each has the same bytes as the Rust type named beside it.
 *
 * ```js
 * // struct Order { item: String, count: u16, target: Option<EntityId> }
 * const order = types.struct({ item: types.string, count: types.u16, target: types.option(types.entityId) });
 * ```
 * @module
 */

import { checkTypes, type Type, writePart, wrongType } from "./postcard.js";

export type { Type };
/** The JavaScript type of a `Type`'s values. */
export type ValueOf<T> = T extends Type<infer V> ? V : never;
// biome-ignore lint/suspicious/noExplicitAny: a Type both takes and gives its values, so no other bound fits them all
type AnyType = Type<any>;

function wide(bits: number, isSigned: boolean): Type<bigint> {
  const outermost = `${isSigned ? "I" : "U"}${bits}`;
  const wrap = isSigned ? BigInt.asIntN : BigInt.asUintN;
  return {
    outermost,
    write(value, writer) {
      if (typeof value !== "bigint" || wrap(bits, value) !== value) {
        throw wrongType(value, `a bigint that fits ${outermost.toLowerCase()}`);
      }
      if (bits === 8) writer.bytes.push(Number(value & 255n));
      else if (isSigned) writer.varint(value < 0n ? -2n * value - 1n : 2n * value);
      else writer.varint(value);
    },
    read(reader) {
      if (bits === 8) return wrap(8, BigInt(reader.take(1)[0]));
      const value = reader.varint(bits);
      return isSigned ? (value >> 1n) ^ -(value & 1n) : value;
    },
  };
}

function integer(bits: number, isSigned: boolean): Type<number> {
  const { outermost, write, read } = wide(bits, isSigned);
  const least = isSigned ? -(2 ** (bits - 1)) : 0;
  const most = least + 2 ** bits - 1;
  return {
    outermost,
    write(value, writer) {
      if (!Number.isInteger(value) || value < least || value > most) {
        throw wrongType(value, `a whole number from ${least} to ${most}`);
      }
      write(BigInt(value), writer);
    },
    read: (reader) => Number(read(reader)),
  };
}

function float(bits: 32 | 64): Type<number> {
  const bytes = new Uint8Array(bits / 8);
  const view = new DataView(bytes.buffer);
  return {
    outermost: `F${bits}`,
    write(value, writer) {
      if (typeof value !== "number") throw wrongType(value, "a number");
      view[`setFloat${bits}`](0, value, true);
      writer.append(bytes);
    },
    read(reader) {
      bytes.set(reader.take(bytes.length));
      return view[`getFloat${bits}`](0, true);
    },
  };
}

export const u8 = integer(8, false);
export const u16 = integer(16, false);
/** Also `ClientId` and `Group`. */
export const u32 = integer(32, false);
export const u64 = wide(64, false);
export const i8 = integer(8, true);
export const i16 = integer(16, true);
export const i32 = integer(32, true);
/** Also `SharedTime`, in nanoseconds. */
export const i64 = wide(64, true);
export const f32 = float(32);
export const f64 = float(64);

export const bool: Type<boolean> = {
  outermost: "Bool",
  write(value, writer) {
    if (typeof value !== "boolean") throw wrongType(value, "true or false");
    writer.bytes.push(Number(value));
  },
  read(reader) {
    const [byte] = reader.take(1);
    if (byte > 1) throw new RangeError("a boolean is neither 0 nor 1");
    return byte === 1;
  },
};

/** `Vec<u8>` */
export const bytes: Type<Uint8Array> = {
  outermost: "Other",
  write(value, writer) {
    if (!(value instanceof Uint8Array)) throw wrongType(value, "a Uint8Array");
    writer.varint(value.length);
    writer.append(value);
  },
  read: (reader) => reader.take(reader.length()).slice(),
};

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** `String` */
export const string: Type<string> = {
  outermost: "Text",
  write(value, writer) {
    if (typeof value !== "string") throw wrongType(value, "a string");
    bytes.write(new TextEncoder().encode(value), writer);
  },
  read: (reader) => utf8.decode(reader.take(reader.length())),
};

/** `()`, for a message that holds nothing. */
export const unit: Type<null> = { outermost: "Other", write() {}, read: () => null };

/** `EntityId`, as in `entity.id`. A message that holds one is delivered after that entity has appeared. */
export const entityId: Type<string> = {
  outermost: "Other",
  write(value, writer) {
    const parts = /^(\d+)#(\d+)$/.exec(value);
    if (parts === null) throw wrongType(value, "an entity's id, such as 1#0");
    u32.write(Number(parts[1]), writer);
    u32.write(Number(parts[2]), writer);
    writer.entities.add(value);
  },
  read: (reader) => `${u32.read(reader)}#${u32.read(reader)}`,
};

/** `Option<T>`, where `None` is `null`. */
export function option<T>(type: Type<T>): Type<T | null> {
  checkTypes(type);
  return {
    outermost: "Other",
    write(value, writer) {
      bool.write(value != null, writer);
      if (value != null) type.write(value, writer);
    },
    read: (reader) => (bool.read(reader) ? type.read(reader) : null),
  };
}

/** `Vec<T>`, of items that are not empty. For `[T; N]`, use `tuple`. */
export function array<T>(item: Type<T>): Type<T[]> {
  checkTypes(item);
  return {
    outermost: "Other",
    write(value, writer) {
      if (!Array.isArray(value)) throw wrongType(value, "an array");
      writer.varint(value.length);
      for (const each of value) item.write(each, writer);
    },
    read: (reader) => Array.from({ length: reader.length() }, () => item.read(reader)),
  };
}

/** `(A, B, ...)` or `[T; N]` */
export function tuple<T extends AnyType[]>(...items: T): Type<{ [I in keyof T]: ValueOf<T[I]> }> {
  checkTypes(...items);
  return {
    outermost: "Other",
    write(value, writer) {
      if (value?.length !== items.length) throw wrongType(value, `an array of ${items.length}`);
      for (const [index, item] of items.entries()) item.write(value[index], writer);
    },
    read: (reader) => items.map((item) => item.read(reader)) as never,
  };
}

/** `BTreeMap<K, V>` or `HashMap<K, V>`, as one value. A `mapProperty` sends only the entries that change. */
export function map<K, V>(key: Type<K>, value: Type<V>): Type<Map<K, V>> {
  const entries = array(tuple(key, value));
  return {
    outermost: "Other",
    write(map, writer) {
      if (!(map instanceof Map)) throw wrongType(map, "a Map");
      entries.write([...map], writer);
    },
    read: (reader) => new Map(entries.read(reader)),
  };
}

/** A struct with named fields. Names do not travel, so give them in the order that Rust declares them. */
export function struct<F extends Record<string, AnyType>>(fields: F): Type<{ [N in keyof F]: ValueOf<F[N]> }> {
  const entries = Object.entries(fields);
  checkTypes(...Object.values(fields));
  return {
    outermost: "Other",
    write(value, writer) {
      if (typeof value !== "object" || value === null) throw wrongType(value, "an object");
      for (const [name, type] of entries) writePart(name, type, value[name], writer);
    },
    read: (reader) => Object.fromEntries(entries.map(([name, type]) => [name, type.read(reader)])) as never,
  };
}

/** An enum whose variants hold nothing, as their names. Give them in the order that Rust declares them. */
export function enumeration<const N extends string>(...names: N[]): Type<N> {
  return {
    outermost: "Other",
    write(value, writer) {
      if (!names.includes(value)) throw wrongType(value, `one of ${names.join(", ")}`);
      writer.varint(names.indexOf(value));
    },
    read(reader) {
      const name = names[u32.read(reader)];
      if (name === undefined) throw new RangeError("an enum has no such variant");
      return name;
    },
  };
}

/** Any enum, as `{ type, value }`. Give the variants in Rust's order, with `unit` for one that holds nothing. */
export function union<V extends Record<string, AnyType>>(
  variants: V,
): Type<{ [N in keyof V]: { type: N; value: ValueOf<V[N]> } }[keyof V]> {
  checkTypes(...Object.values(variants));
  const tag = enumeration(...Object.keys(variants));
  return {
    outermost: "Other",
    write(variant, writer) {
      tag.write(variant?.type as string, writer);
      variants[variant.type].write(variant.value, writer);
    },
    read(reader) {
      const type = tag.read(reader);
      return { type, value: variants[type].read(reader) };
    },
  };
}

/** `inphase::Vec3` */
export const vec3 = struct({ x: f64, y: f64, z: f64 });
/** `inphase::Quat` */
export const quat = struct({ x: f64, y: f64, z: f64, w: f64 });
