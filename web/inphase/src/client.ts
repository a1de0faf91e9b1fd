import { ADDRESS, CLIENT_STATS, type CoreEvent, ENVELOPE, LINK_CONDITIONS, read, readEvents, SETUP } from "./abi.js";
import { Dispatcher } from "./dispatcher.js";
import { call } from "./emitter.js";
import { coreEngine, type Engine, type Session, toBytes, toJson } from "./engine.js";
import { Entities } from "./entities.js";
import type { Entity, Host } from "./entity.js";
import { InphaseError } from "./errors.js";
import { type ClientEvents, checkEvent, type Scene } from "./events.js";
import type { Level } from "./level.js";
import { type Motion, toRow, type Vec3Like } from "./motion.js";
import type { ConnectOptions, LinkConditions, ServerOptions } from "./options.js";
import { decode, encode, Writer, wrongType } from "./postcard.js";
import { checkDeclared, type Message } from "./properties.js";
import type { Schema } from "./schema.js";
import type { ClientStats } from "./stats.js";

/** With no update from the game for this long, the client updates itself. It is longer than any playable frame. */
const IDLE_MS = 250;
/** And after this long it lets go of the controls. */
const HANDS_OFF_MS = 1000;
/** For time-outs, which no packet announces. */
const IDLE_CHECK_MS = 100;
/** An idle client runs no more frames than a visible one, however many packets come. */
const MIN_IDLE_FRAME_MS = 16;
/** A game may start its loop with a time of 0, or with a frame that was held up, but not with this many in a row. */
const MAX_STALE_FRAMES = 10;

/** Who a message is for. `"everyone"` includes the sender, so that all see a conversation alike. */
export type Recipient = "server" | "everyone" | { readonly client: number } | { readonly group: number };

export interface SpawnOptions {
  /** What every viewer gets with it, such as a livery. At most 4,096 bytes. */
  readonly payload?: string | Uint8Array;
  /** The server moves it by its kind's model, and this client predicts that. By default this client owns it. */
  readonly predicted?: boolean;
}

/** Whether this page can connect: the browser has WebTransport, and the page is on HTTPS or this machine. */
export function isSupported(): boolean {
  return "WebTransport" in globalThis;
}

/**
 * Connects to the server at `url`, such as `"https://127.0.0.1:4433"`, and joins.
 *
 * It rejects with an `InphaseError` whose cause is a `DisconnectCause`, `"Unsupported"`, or a mistake in the arguments.
 */
export async function connect(url: string | URL, schema: Schema, options: ConnectOptions = {}): Promise<Client> {
  if (!isSupported()) {
    const why = globalThis.isSecureContext === false ? "a page must be on HTTPS to have" : "this browser has no";
    throw new InphaseError("Unsupported", `${why} WebTransport`);
  }
  if (typeof url !== "string" && !(url instanceof URL)) throw wrongType(url, "the server's URL, and then the schema");
  if (schema == null) throw wrongType(schema, 'a schema, such as { name: "my-game", kinds: { ship: {} } }');
  const { greeting, reconnectKey, level, maxBytesPerS, signal, ...server } = options;
  const setup = encode(SETUP, { schema, greeting: toBytes(greeting), reconnectKey, maxBytesPerS });
  const model = Object.values(schema.kinds ?? {}).find((kind) => kind?.model)?.model;
  const engine = await (model?.engine ?? coreEngine)();
  signal?.throwIfAborted();
  const address = { ...server, url };
  const session = new engine.Session(encode(ADDRESS, address), setup, level && toJson(level));
  const client = new Client(engine, session, schema, address);
  const abort = () => client.close();
  signal?.addEventListener("abort", abort);
  try {
    await client.joining();
    return client;
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

function isHidden(): boolean {
  return globalThis.document?.hidden === true;
}

type Address = ServerOptions & { readonly url: string | URL };

/**
 * One player's session with a server.
 *
 * Each frame, give any inputs, call `update`, publish what you own and draw `entities`. Whatever you give it is sent
 * as soon as your function returns. When frames stop, as in a hidden tab, it updates itself, so events keep coming.
 * It leaves the server when the page is closed. Nothing needs freeing.
 */
export class Client {
  readonly #session: Session;
  readonly #entities: Entities;
  readonly #dispatcher: Dispatcher;
  #address: Address;
  #joined: Promise<void> | undefined;
  #timer: ReturnType<typeof setInterval> | undefined;
  readonly #createdMs = performance.now();
  /** How many updates in a row were for a time before this client existed. */
  #staleFrames = 0;
  #lastFrameMs = Number.NEGATIVE_INFINITY;
  #lastIdleFrameMs = Number.NEGATIVE_INFINITY;
  /** Until the game listens or updates, events wait for it. */
  #isAttended = false;
  #isUpdating = false;
  #isFlushDue = false;

  /** @internal */
  constructor(engine: Engine, session: Session, schema: Schema, address: Address) {
    const host: Host = {
      session,
      find: (id) => this.#entities.find(id),
      willSend: () => this.#willSend(),
      awaitAuthority: (entity) => {
        this.#isAttended = true;
        return this.#dispatcher.awaitAuthority(entity);
      },
    };
    this.#session = session;
    this.#address = address;
    this.#entities = new Entities(engine, host);
    this.#dispatcher = new Dispatcher(schema, this.#entities, () => this.scene);
  }

  /** This client's id, while it is connected. It has a new one after reconnecting. */
  get id(): number | undefined {
    return this.#session.id();
  }

  get isConnected(): boolean {
    return this.id !== undefined;
  }

  /** Shared time at the last update, which is the same clock on every peer. */
  get timeMs(): number {
    return this.#session.timeMs();
  }

  /** Every entity to draw in this frame, this client's own too, in the order of their ids. */
  get entities(): readonly Entity[] {
    return this.#entities.list;
  }

  /** The entity with this id, if it is among `entities`. */
  entity(id: string): Entity | undefined {
    return this.#entities.find(id);
  }

  /** The secret by which the server knows this player again. Keep it in `sessionStorage` to come back after a crash. */
  get reconnectKey(): Uint8Array {
    return this.#session.reconnectKey();
  }

  /** The scene that the server last asked for. */
  get scene(): Scene | undefined {
    const name = this.#session.sceneName();
    return name === undefined ? undefined : { name, version: this.#session.sceneVersion() };
  }

  /**
   * Starts a frame: takes in what has arrived, steps models, moves every entity to its pose, and calls listeners.
   *
   * `timeMs` is the instant that your own simulation's state is for, on the clock of `performance.now()`. Pass the time
   * that `requestAnimationFrame` gives you. It does nothing while the client is disconnected.
   */
  update(timeMs: number = performance.now()): void {
    this.#staleFrames = timeMs < this.#createdMs ? this.#staleFrames + 1 : 0;
    if (this.#staleFrames > MAX_STALE_FRAMES) {
      const mistake =
        "a frame's time must be on the clock of performance.now(), not in seconds or since the last frame";
      throw new InphaseError("InvalidConfig", mistake);
    }
    this.#isAttended = true;
    // Firefox gives a hidden tab a frame now and then, whose keys are those held when it was last seen.
    this.#update(timeMs, isHidden());
    this.#lastFrameMs = performance.now();
  }

  /**
   * Copies the pose of each of `entities`, in their order, as seven numbers: the position's x, y and z, and then the
   * quaternion's x, y, z and w. It allocates nothing. Returns how many there are, even if `out` had room for fewer.
   */
  readPoses(out: Float32Array | Float64Array): number {
    const { list } = this.#entities;
    for (let index = 0, at = 0; index < list.length && at + 7 <= out.length; index++, at += 7) {
      const { position, quaternion } = list[index];
      out[at] = position.x;
      out[at + 1] = position.y;
      out[at + 2] = position.z;
      out[at + 3] = quaternion.x;
      out[at + 4] = quaternion.y;
      out[at + 5] = quaternion.z;
      out[at + 6] = quaternion.w;
    }
    return list.length;
  }

  /** Listens for an event. Returns a function that stops that. */
  on<E extends keyof ClientEvents>(event: E, listener: (...values: ClientEvents[E]) => void): () => void {
    checkEvent(event);
    this.#isAttended = true;
    const stop = this.#dispatcher.listeners.add(event, listener);
    for (const values of this.#dispatcher.standing(event)) call(listener, ...values);
    return stop;
  }

  /** Stops what `on` started. */
  off<E extends keyof ClientEvents>(event: E, listener: (...values: ClientEvents[E]) => void): void {
    checkEvent(event);
    this.#dispatcher.listeners.remove(event, listener);
  }

  /**
   * Listens for a type of message. Returns a function that stops that.
   *
   * `from` is the client that sent it, as the server vouches, or `undefined` if the server did. A message whose bytes
   * are not of the type is dropped.
   */
  onMessage<T>(message: Message<T>, listener: (value: T, from: number | undefined) => void): () => void {
    checkDeclared(message, "message()");
    this.#session.checkMessage(message.name);
    this.#isAttended = true;
    return this.#dispatcher.messageListeners.add(message.name, (bytes: Uint8Array, from?: number) => {
      const value = decode(message.type, bytes);
      if (value !== undefined) listener(value, from);
    });
  }

  /** Sends a typed message. If a reliable one cannot be delivered, an `error` event says why. */
  send<T>(message: Message<T>, value: NoInfer<T>, to: Recipient = "server"): void {
    checkDeclared(message, "message()");
    const writer = new Writer();
    const bytes = encode(message.type, value, writer);
    this.#session.send(message.name, encode(ENVELOPE, [to, [...writer.entities]]), bytes);
    this.#willSend();
  }

  /** Sends plain bytes to the server's game, reliably and in order. */
  sendBytes(bytes: string | Uint8Array): void {
    this.#session.sendBytes(toBytes(bytes));
    this.#willSend();
  }

  /**
   * Spawns an entity that this client controls, which can be used at once. If the server refuses, an `error` event says
   * why, and the entity goes. A kind without motion needs none.
   */
  spawn(kind: string, motion: Motion = { position: [0, 0, 0] }, options: SpawnOptions = {}): Entity {
    if (typeof kind !== "string") throw wrongType(kind, "the name of a kind, and then a motion");
    const payload = toBytes(options.payload).slice();
    const [spawner, serial] = this.#session.spawn(kind, toRow(motion), payload, options.predicted ?? false);
    this.#willSend();
    return this.#entities.add(spawner, serial, kind, payload);
  }

  /** Sets where the camera is, for `"auto"` views and the server's range. By default it is at what this client controls. */
  setViewpoint(position: Vec3Like | undefined): void {
    this.#session.setViewpoint(position && toRow({ position }));
  }

  /** Shows every remote entity this much later than its view would, or earlier if negative. */
  setTimeOffsetMs(offsetMs: number): void {
    this.#session.setTimeOffsetMs(offsetMs);
  }

  /** Runs each input this long after it is given, which shortens every replay by as much. */
  setInputDelayMs(delayMs: number): void {
    this.#session.setInputDelayMs(delayMs);
  }

  /** Replaces the level, as for a new scene. Returns its digest, which is Rust's `Level::digest`. */
  setLevel(level: Level): bigint {
    return this.#session.setLevel(toJson(level));
  }

  /** Says that the server's scene is loaded. If your copy's version is not the server's, the session ends. */
  finishLoading(scene: Scene): void {
    this.#session.finishLoading(scene.name, BigInt(scene.version));
    this.#willSend();
  }

  /** Makes this client's link worse than it is, until the next call. `{}` stops that. */
  simulateLink(conditions: LinkConditions): void {
    this.#session.simulateLink(encode(LINK_CONDITIONS, conditions));
  }

  /** The state of the connection. */
  stats(): ClientStats {
    return read(CLIENT_STATS, this.#session.stats());
  }

  /** Sends what is ready now, rather than when your function returns: before a long render, say. */
  flush(): void {
    this.#isFlushDue = false;
    this.#session.flush();
  }

  /**
   * Comes back as the same player, on a new connection. Listeners stay. It rejects as `connect` does, and can then be
   * called again. Give `options` to change any, such as a token that has expired.
   *
   * Entities go and appear again as new objects. Within the server's grace, this player's come back with `gain`. Without
   * one, as by default, spawn them again.
   */
  async reconnect(options: ServerOptions = {}): Promise<void> {
    // A listener may have called this in the middle of an update.
    await undefined;
    if (this.#joined === undefined) {
      const address = { ...this.#address, ...options };
      this.#session.reconnect(encode(ADDRESS, address));
      this.#address = address;
      const joined = this.joining();
      this.#update(performance.now(), false);
      return joined;
    }
    return this.#joined;
  }

  /** Leaves the server. Messages that are waiting go first. The promise settles after the `disconnect` event. */
  async close(): Promise<void> {
    this.#session.leave();
    await undefined;
    this.#isAttended = true;
    this.#update(performance.now(), false);
  }

  /** @internal Keeps the session going from now until it ends. The promise is for its joining. */
  joining(): Promise<void> {
    this.#timer ??= setInterval(this.#updateIfIdle, IDLE_CHECK_MS);
    // A hidden tab's timers are slowed to one a second or less, but its packets are not.
    this.#session.onArrival(this.#updateIfIdle);
    this.#joined = this.#dispatcher.awaitJoining().finally(() => {
      this.#joined = undefined;
    });
    return this.#joined;
  }

  readonly #updateIfIdle = (): void => {
    const nowMs = performance.now();
    const idleMs = nowMs - this.#lastFrameMs;
    const isDue = idleMs > IDLE_MS && nowMs - this.#lastIdleFrameMs >= MIN_IDLE_FRAME_MS;
    if (this.#joined !== undefined || (this.#isAttended && isDue)) {
      this.#lastIdleFrameMs = nowMs;
      this.#update(nowMs, idleMs > HANDS_OFF_MS || isHidden());
    } else if (!this.#isAttended) {
      this.#session.keepAlive();
    }
  };

  #update(timeMs: number, isHandsOff: boolean): void {
    if (this.#isUpdating) throw new InphaseError("NotAllowed", "a listener may not call update");
    const written = this.#session.update(timeMs, isHandsOff);
    const events: readonly CoreEvent[] = written === undefined ? NO_EVENTS : readEvents(written);
    if (events.at(-1)?.type === "disconnect") this.#stop();
    this.#isUpdating = true;
    try {
      this.#dispatcher.dispatch(events, this.#session.entityCount());
    } finally {
      this.#isUpdating = false;
    }
  }

  /** Nothing then holds the client but the game, so the garbage collector can free it. */
  #stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#session.onArrival(undefined);
  }

  #willSend(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    queueMicrotask(this.#flushIfDue);
  }

  readonly #flushIfDue = (): void => {
    if (this.#isFlushDue) this.flush();
  };
}

const NO_EVENTS: readonly CoreEvent[] = [];
