import { MODEL_MAKERS, read, VIEW, VIEW_STATS } from "./abi.js";
import { type Session, toBytes, toJson } from "./engine.js";
import { InphaseError } from "./errors.js";
import type { Handover } from "./events.js";
import { type Kinematics, type Motion, Pose, readPose, toRow } from "./motion.js";
import { decode, encode, wrongType } from "./postcard.js";
import { checkDeclared, type Property } from "./properties.js";
import type { Model, View } from "./schema.js";
import type { ViewStats } from "./stats.js";
import { array, bytes, option } from "./types.js";

/** @internal What an entity needs of its client. */
export interface Host {
  readonly session: Session;
  find(id: string | undefined): Entity | undefined;
  /** Has whatever the caller queues sent once its task is done. */
  willSend(): void;
  awaitAuthority(entity: Entity): Promise<Handover | undefined>;
}

/** One seat of one vehicle. */
export interface SeatId {
  readonly vehicle: Entity;
  readonly number: number;
}

const PARTS = array(bytes);
const POSE_PARTS = Object.keys(new Pose());

/**
 * One entity as this client shows it. It is the same object from `appear` to `gone`, so it can be a key of a `Map`.
 *
 * Each `client.update` changes `position`, `quaternion`, `velocity` and `spin` in place. They are in the world frame,
 * and only for reading: to move an entity, `publish`.
 *
 * Once it has gone they stay as they were, reading anything else finds nothing, and a call that would change it throws.
 */
export class Entity extends Pose {
  /** The same on every peer, such as `"3#0"`. */
  readonly id: string;
  /** The name of its kind. */
  readonly kind: string;
  /** The bytes that it was spawned with. */
  readonly payload: Uint8Array;
  /** @internal The two numbers of its id. */
  readonly spawner: number;
  /** @internal */
  readonly serial: number;
  readonly #host: Host;

  /** @internal */
  constructor(host: Host, spawner: number, serial: number, kind?: string, payload?: Uint8Array) {
    super();
    // Assigning one would move nothing, so it is an error.
    for (const name of POSE_PARTS) Object.defineProperty(this, name, { writable: false });
    this.#host = host;
    this.spawner = spawner;
    this.serial = serial;
    this.id = `${spawner}#${serial}`;
    this.kind = kind ?? host.session.kind(spawner, serial);
    this.payload = payload ?? host.session.payload(spawner, serial);
  }

  /** False once it has gone. */
  get exists(): boolean {
    return this.#host.find(this.id) === this;
  }

  /** Who moves it: the server, the server from a client's input, or a client that owns it. */
  get authority(): "server" | "predicted" | "owner" {
    return (this.#reader?.authority(this.spawner, this.serial) ?? "server") as Entity["authority"];
  }

  /** The id of the client that owns or predicts it. */
  get controllerId(): number | undefined {
    return this.#reader?.controller(this.spawner, this.serial);
  }

  /** Whether this client owns it, and so may `publish`. */
  get isOwned(): boolean {
    return this.#reader?.isOwned(this.spawner, this.serial) ?? false;
  }

  /** Whether this client owns or predicts it, and so may `setInput`. */
  get isControlled(): boolean {
    return this.#reader?.isControlled(this.spawner, this.serial) ?? false;
  }

  /** Whether the server has not heard from its controller for 2 s, or is keeping it for one that is away. */
  get isControllerQuiet(): boolean {
    return this.#reader?.isControllerQuiet(this.spawner, this.serial) ?? false;
  }

  /** The entity that it is riding on or sitting in. */
  get base(): Entity | undefined {
    return this.#host.find(this.#reader?.base(this.spawner, this.serial));
  }

  /** Where a ready-made character is sitting. */
  get seat(): SeatId | undefined {
    const number = (this.signal("occupied_seat") ?? 0) - 1;
    const vehicle = number < 0 ? undefined : this.base;
    return vehicle && { vehicle, number };
  }

  /** A signal at the instant shown. `undefined` if the kind has no such signal, or it is local to another peer. */
  signal(name: string): number | undefined {
    return this.#reader?.signal(this.spawner, this.serial, name);
  }

  /** A property at the instant shown. `undefined` if it is not set, is not for this client, or is not of its type. */
  get<T>(property: Property<T>): T | undefined {
    checkDeclared(property, "property()");
    const raw = this.#reader?.property(this.spawner, this.serial, property.name);
    const parts = raw && decode(PARTS, raw);
    return parts && property.join(parts);
  }

  /**
   * Its motion at any shared time, by default now, without smoothing. Give this to physics.
   *
   * With the `"present"` view on a clean link it is close to the truth, so a second client can draw ghosts with it.
   */
  estimate(timeMs?: number): Kinematics {
    const row = this.#reader?.estimate(this.spawner, this.serial, timeMs);
    return row ? readPose(new Pose(), row, 0) : this;
  }

  /** The state of its view. */
  stats(): ViewStats {
    return read(VIEW_STATS, this.#session.viewStats(this.spawner, this.serial));
  }

  /** Changes how it is shown. The instant shown eases to the new view's, so nothing jumps. */
  setView(view: View): void {
    this.#session.setView(this.spawner, this.serial, encode(VIEW, view));
  }

  /** Entities with the same number are shown at one instant, however far apart they are. */
  setViewGroup(group: number | undefined): void {
    this.#session.setViewGroup(this.spawner, this.serial, group);
  }

  /** Has the server send back an entity that this client controls, so that `echo` is how others see it in `view`. */
  setEcho(view: View | undefined): void {
    this.#session.setEcho(this.spawner, this.serial, encode(option(VIEW), view ?? null));
  }

  /** How other clients see it, after `setEcho`. */
  get echo(): Kinematics | undefined {
    const row = this.#reader?.echo(this.spawner, this.serial);
    return row && readPose(new Pose(), row, 0);
  }

  /**
   * Gives the motion of an owned entity at the instant of the last update. Call it once a frame.
   *
   * With a `base`, the motion is relative to that, and viewers draw it on the base as they show that.
   */
  publish(motion: Motion, base?: Entity): void {
    if (base === undefined) this.#session.publish(this.spawner, this.serial, toRow(motion));
    else this.#session.publishOn(this.spawner, this.serial, base.spawner, base.serial, toRow(motion));
    this.refresh();
  }

  /** As `publish`, and no viewer shows a pose between the last one and this. */
  teleport(motion: Motion): void {
    this.#session.teleport(this.spawner, this.serial, toRow(motion));
    this.refresh();
  }

  /** Sets a signal of an owned entity, which goes with the next pose. A value out of range is an error. */
  setSignal(name: string, value: number | boolean): void {
    this.#session.setSignal(this.spawner, this.serial, name, Number(value));
  }

  /** Sets a property whose writer is the `"authority"`, on an owned entity. `undefined` takes its value away. */
  set<T>(property: Property<T>, value: T | undefined): void {
    checkDeclared(property, "property()");
    const raw = value === undefined ? undefined : encode(PARTS, property.split(value));
    this.#session.setProperty(this.spawner, this.serial, property.name, raw);
  }

  /** Raises a cue of an owned entity that has no model. Each viewer gets it when its view reaches this instant. */
  raiseCue(cue: string | Uint8Array, { unreliable = false } = {}): void {
    this.#session.raiseCue(this.spawner, this.serial, toBytes(cue), unreliable);
  }

  /** Despawns an owned entity. Each viewer sees it go when its view reaches this instant. */
  despawn(): void {
    this.#session.despawn(this.spawner, this.serial);
  }

  /**
   * Asks to control it. The promise gives what the `gain` event does, or rejects with a `RefusalCause`.
   *
   * One that is `"Taken"` may still come: its owner gets a `request` event, and can hand it over.
   */
  async requestAuthority(): Promise<Handover | undefined> {
    if (this.isControlled) return undefined;
    this.#session.requestAuthority(this.spawner, this.serial);
    return this.#host.awaitAuthority(this);
  }

  /** Gives it to the server. */
  release(): void {
    this.#session.release(this.spawner, this.serial);
  }

  /** Gives it to another client. This client loses it either way: if the other may not have it, the server keeps it. */
  handOver(clientId: number): void {
    if (clientId !== clientId >>> 0) throw wrongType(clientId, "a client's id, such as an entity's controllerId");
    this.#session.handOver(this.spawner, this.serial, clientId);
  }

  /** Sets what the next owner needs and viewers do not, such as trim. It goes with a handover. */
  setHiddenState(state: string | Uint8Array): void {
    this.#session.setHiddenState(this.spawner, this.serial, toBytes(state));
  }

  /**
   * Gives the input of an entity that this client controls. Call it each frame, before `client.update`.
   *
   * While the tab is hidden, or a second after the last update, the controls are let go of.
   */
  setInput<Input>(model: Model<Input>, input: NoInfer<Input>): void {
    checkDeclared(model, MODEL_MAKERS);
    this.#session.setInput(this.spawner, this.serial, model.type, toJson(input));
  }

  /** The newest state of an entity that this client steps. Of any other, read the model's signals. */
  state<State>(model: Model<unknown, State>): State {
    checkDeclared(model, MODEL_MAKERS);
    return JSON.parse(this.#session.modelState(this.spawner, this.serial, model.type));
  }

  /** @internal */
  wheelRows(): Float64Array {
    return this.#session.wheels(this.spawner, this.serial);
  }

  /** @internal Takes its pose from the core, between updates. */
  refresh(): void {
    const row = this.#host.session.shown(this.spawner, this.serial);
    if (row) readPose(this, row, 0);
  }

  /** After a reconnection its id may stand for a new object, which this one must not touch. */
  get #reader(): Session | undefined {
    return this.exists ? this.#host.session : undefined;
  }

  get #session(): Session {
    if (!this.exists) throw new InphaseError("UnknownEntity", `entity ${this.id} has gone`);
    this.#host.willSend();
    return this.#host.session;
  }
}
