// Keeps one object for each entity, in step with the core's table of poses.

import type { Engine } from "./engine.js";
import { Entity, type Host } from "./entity.js";
import { POSE_LENGTH, readPose } from "./motion.js";

/** The two numbers of an id, and a pose. */
const ROW_LENGTH = 2 + POSE_LENGTH;

/** @internal */
export class Entities {
  /** Replaced, never changed, so that a loop over it may spawn. */
  list: readonly Entity[] = [];
  readonly #byId = new Map<string, Entity>();
  /** Those that the game has yet to be told of. */
  readonly unannounced = new Set<Entity>();
  readonly #engine: Engine;
  readonly #host: Host;
  #memory: Float64Array = new Float64Array();

  constructor(engine: Engine, host: Host) {
    this.#engine = engine;
    this.#host = host;
  }

  find(id: string | undefined): Entity | undefined {
    return id === undefined ? undefined : this.#byId.get(id);
  }

  /** For one that this client has just spawned. It takes its place in the order at the next update. */
  add(spawner: number, serial: number, kind: string, payload: Uint8Array): Entity {
    const entity = this.#create(spawner, serial, kind, payload);
    this.list = [...this.list, entity];
    entity.refresh();
    return entity;
  }

  /** If its id is in the next table, that is a new appearance. */
  remove(entity: Entity): void {
    this.#byId.delete(entity.id);
  }

  /** Reads every pose. With the same entities as last time it allocates nothing, and returns false. */
  read(count: number, hasRemovals: boolean): boolean {
    const start = this.#host.session.tableAddress() / Float64Array.BYTES_PER_ELEMENT;
    let memory = this.#currentMemory();
    let isSame = !hasRemovals && count === this.list.length;
    for (let index = 0, at = start; isSame && index < count; index++, at += ROW_LENGTH) {
      const entity = this.list[index];
      isSame = entity.spawner === memory[at] && entity.serial === memory[at + 1];
      if (isSame) readPose(entity, memory, at + 2);
    }
    if (isSame) return false;

    const list: Entity[] = [];
    for (let index = 0, at = start; index < count; index++, at += ROW_LENGTH) {
      const [spawner, serial] = [memory[at], memory[at + 1]];
      const entity = this.find(`${spawner}#${serial}`) ?? this.#create(spawner, serial);
      memory = this.#currentMemory();
      list.push(readPose(entity, memory, at + 2));
    }
    const kept = new Set(list);
    for (const entity of this.list) {
      if (!kept.has(entity) && entity.exists) this.remove(entity);
    }
    this.list = list;
    return true;
  }

  #create(spawner: number, serial: number, kind?: string, payload?: Uint8Array): Entity {
    const entity = new Entity(this.#host, spawner, serial, kind, payload);
    this.#byId.set(entity.id, entity);
    this.unannounced.add(entity);
    return entity;
  }

  /** When the core's memory grows, views of it become empty. */
  #currentMemory(): Float64Array {
    if (this.#memory.length === 0) this.#memory = new Float64Array(this.#engine.linearMemory().buffer);
    return this.#memory;
  }
}
