// Typed handles for properties and messages.

import { checkTypes, decode, encode, type Type, wrongType } from "./postcard.js";

export interface PropertyOptions {
  /** Who may set it: the `"server"`, which is the default, or the entity's `"authority"`, such as its owner. */
  readonly writer?: "server" | "authority";
  /** Who is sent it: all `"viewers"` of the entity, which is the default, its `"controller"`, or a `"group"`. */
  readonly audience?: "viewers" | "controller" | "group";
  /** Shows a change as soon as it arrives. By default it waits for the view of the entity to reach its time. */
  readonly atOnce?: boolean;
}

/** A typed value on entities. Make it a constant, and add it to each kind that has it. */
export interface Property<T> {
  readonly name: string;
  /** @internal */
  readonly declaration: object;
  /** The value as the entries that travel apart. */
  split(value: T): Uint8Array[];
  /** The inverse of `split`. */
  join(parts: Uint8Array[]): T | undefined;
}

/** One value, which travels whole. It is `undefined` until it is first set. */
export function property<T>(name: string, type: Type<T>, options: PropertyOptions = {}): Property<T> {
  checkTypes(type);
  return {
    name,
    declaration: { ...options, name, shape: { type: "Value" }, valueType: type.outermost },
    split: (value) => [encode(type, value)],
    join: ([bytes]) => decode(type, bytes),
  };
}

/** A list, of which only the items that are added, changed or removed travel. It starts empty. */
export function listProperty<T>(name: string, item: Type<T>, options: PropertyOptions = {}): Property<T[]> {
  checkTypes(item);
  return {
    name,
    declaration: { ...options, name, shape: { type: "List" }, valueType: item.outermost },
    split(list) {
      if (!Array.isArray(list)) throw wrongType(list, "an array");
      return list.map((value) => encode(item, value));
    },
    join(parts) {
      const list = parts.map((bytes) => decode(item, bytes));
      return list.includes(undefined) ? undefined : (list as T[]);
    },
  };
}

/** A map, of which only the entries that change travel. It starts empty. */
export function mapProperty<K, V>(
  name: string,
  key: Type<K>,
  value: Type<V>,
  options: PropertyOptions = {},
): Property<Map<K, V>> {
  checkTypes(key, value);
  return {
    name,
    declaration: { ...options, name, shape: { type: "Map", value: key.outermost }, valueType: value.outermost },
    split(map) {
      if (!(map instanceof Map)) throw wrongType(map, "a Map");
      return [...map].flatMap((entry) => [encode(key, entry[0]), encode(value, entry[1])]);
    },
    join(parts) {
      const map = new Map<K, V>();
      for (let at = 0; at < parts.length; at += 2) {
        const entry = [decode(key, parts[at]), decode(value, parts[at + 1])] as const;
        if (entry[0] === undefined || entry[1] === undefined) return undefined;
        map.set(entry[0], entry[1]);
      }
      return map;
    },
  };
}

export interface MessageOptions {
  /** Lets a client address it to other clients. Any server relays it, `inphase serve` too. */
  readonly betweenPlayers?: boolean;
  /** Sends it once in a datagram, so that it may be lost or overtaken. It may then have 400 bytes. */
  readonly unreliable?: boolean;
}

/** A type of message, such as a line of chat. Make it a constant, and add it to the schema. */
export interface Message<T> {
  readonly name: string;
  readonly type: Type<T>;
  /** @internal */
  readonly declaration: object;
}

/** By default a message is reliable and ordered, and goes only between a client and the server. */
export function message<T>(name: string, type: Type<T>, options: MessageOptions = {}): Message<T> {
  checkTypes(type);
  return { name, type, declaration: { ...options, name, valueType: type.outermost } };
}

/** @internal Other libraries take a name where this one takes the constant, so that is an easy mistake. */
export function checkDeclared(handle: { readonly declaration: unknown }, maker: string): void {
  if (handle?.declaration === undefined) throw wrongType(handle, `what ${maker} returned`);
}
