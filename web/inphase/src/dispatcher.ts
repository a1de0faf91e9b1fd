// Turns the core's events into calls of listeners, and settles the promises that wait for them.

import type { CoreCue, CoreEvent, CoreHandover } from "./abi.js";
import { Emitter } from "./emitter.js";
import type { Entities } from "./entities.js";
import type { Entity } from "./entity.js";
import { InphaseError } from "./errors.js";
import type { ClientEvents, Cue, Handover, Scene } from "./events.js";
import { Pose, readPose } from "./motion.js";
import type { Schema } from "./schema.js";
import { coreError } from "./wording.js";

interface Waiter<T> {
  resolve(value: T): void;
  reject(error: InphaseError): void;
}

/** @internal */
export class Dispatcher {
  readonly listeners = new Emitter();
  readonly messageListeners = new Emitter();
  readonly #schema: Schema;
  readonly #entities: Entities;
  readonly #sceneToLoad: () => Scene | undefined;
  readonly #requests = new Map<string, Waiter<Handover | undefined>[]>();
  #joining: Waiter<void> | undefined;
  #isLoading = false;

  constructor(schema: Schema, entities: Entities, scene: () => Scene | undefined) {
    this.#schema = schema;
    this.#entities = entities;
    this.#sceneToLoad = () => (this.#isLoading ? scene() : undefined);
  }

  awaitJoining(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#joining = { resolve, reject };
    });
  }

  awaitAuthority({ id }: Entity): Promise<Handover | undefined> {
    return new Promise((resolve, reject) => {
      this.#requests.set(id, [...(this.#requests.get(id) ?? []), { resolve, reject }]);
    });
  }

  /** The past events that still hold, which a new listener is told of. */
  standing(event: keyof ClientEvents): unknown[][] {
    const { list, unannounced } = this.#entities;
    if (event === "appear") return list.filter((each) => !unannounced.has(each)).map((each) => [each]);
    const scene = event === "loadscene" ? this.#sceneToLoad() : undefined;
    return scene ? [[scene]] : [];
  }

  /** One frame's. An entity's other events come after its `appear` and before its `gone`. */
  dispatch(events: readonly CoreEvent[], entityCount: number): void {
    const entities = this.#entities;
    const before = entities.list;
    let hasRemovals = false;
    for (const event of events) {
      const entity = event.type === "gone" ? entities.find(event.entity) : undefined;
      if (entity) entities.remove(entity);
      hasRemovals ||= entity !== undefined;
    }
    const hasChanged = entities.read(entityCount, hasRemovals);
    if (hasChanged || events.length > 0 || entities.unannounced.size > 0) {
      this.#announce(events, hasChanged ? before : []);
    }
  }

  #announce(events: readonly CoreEvent[], before: readonly Entity[]): void {
    const entities = this.#entities;
    const departed = new Map(before.filter((each) => !each.exists).map((each) => [each.id, each]));
    const despawned = new Set(events.map((each) => each.type === "gone" && each.despawned && each.entity));
    const announceGone = (entity: Entity) => {
      departed.delete(entity.id);
      this.#refuse(entity.id, new InphaseError("NotFound", `entity ${entity.id} has gone`));
      this.#emit("gone", entity, despawned.has(entity.id));
    };
    // A game that keeps its objects by id must drop the old one before it makes the new.
    for (const entity of departed.values()) {
      if (entities.find(entity.id)) announceGone(entity);
    }
    for (const entity of entities.unannounced) {
      entities.unannounced.delete(entity);
      this.#emit("appear", entity);
    }
    for (const event of events) this.#deliver(event, departed);
    const last = events.at(-1);
    const ending = last?.type === "disconnect" ? new InphaseError(last.cause, last.reason) : undefined;
    if (ending) for (const id of this.#requests.keys()) this.#refuse(id, ending);
    for (const entity of departed.values()) announceGone(entity);
    if (ending) this.#end(ending);
  }

  #deliver(event: CoreEvent, departed: ReadonlyMap<string, Entity>): void {
    const id = ("entity" in event && event.entity) || "";
    const entity = this.#entities.find(id) ?? departed.get(id);
    switch (event.type) {
      case "joined":
        this.#joining?.resolve();
        this.#joining = undefined;
        break;
      case "loadscene": {
        this.#isLoading = true;
        const scene = this.#sceneToLoad();
        if (scene) this.#emit("loadscene", scene);
        break;
      }
      case "startscene":
        this.#isLoading = false;
        this.#emit("startscene");
        break;
      case "bytes":
        this.#emit("bytes", event.bytes);
        break;
      case "message":
        this.messageListeners.emit(event.name, event.bytes, event.from ?? undefined);
        break;
      case "error": {
        const error = toRefusal(event);
        if (!this.#emit("error", error, entity)) reportError(error);
        break;
      }
      case "cue":
      case "cancelcue":
        this.#emit(event.type, entity, toCue(id, event.cue));
        break;
      case "refuse":
        this.#refuse(id, toRefusal(event));
        break;
      default:
        if (entity) this.#deliverFor(entity, event);
    }
  }

  #deliverFor(entity: Entity, event: CoreEvent): void {
    switch (event.type) {
      case "change": {
        const property = this.#schema.kinds[entity.kind].properties?.find(({ name }) => name === event.property);
        if (property) this.#emit("change", entity, property);
        break;
      }
      case "gain": {
        const handover = event.handover ? toHandover(event.handover) : undefined;
        for (const waiter of this.#takeRequests(entity.id)) waiter.resolve(handover);
        this.#emit("gain", entity, handover);
        break;
      }
      case "lose":
        this.#emit("lose", entity);
        break;
      case "correct":
        this.#emit("correct", entity, toHandover(event.handover));
        break;
      case "mispredict":
        this.#emit("mispredict", entity, event.errorM);
        break;
      case "request":
        this.#emit("request", entity, event.client);
        break;
    }
  }

  /** A connection that was never made has its promise, and no event. */
  #end(error: InphaseError): void {
    const joining = this.#joining;
    this.#joining = undefined;
    this.#isLoading = false;
    if (joining) joining.reject(error);
    else this.#emit("disconnect", error);
  }

  #refuse(id: string, error: InphaseError): void {
    for (const waiter of this.#takeRequests(id)) waiter.reject(error);
  }

  #takeRequests(id: string): Waiter<Handover | undefined>[] {
    const waiters = this.#requests.get(id) ?? [];
    this.#requests.delete(id);
    return waiters;
  }

  #emit<E extends keyof ClientEvents>(event: E, ...values: ClientEvents[E]): boolean {
    return this.listeners.emit(event, ...values);
  }
}

/** A reason that the server's game gave is left as it is. */
function toRefusal({ cause, reason }: { cause: string; reason: string }): InphaseError {
  return cause === "ByGame" ? new InphaseError(cause, reason) : coreError(cause, reason);
}

function toHandover({ pose, base, hiddenState }: CoreHandover): Handover {
  return { ...readPose(new Pose(), pose, 0), baseId: base ?? undefined, hiddenState: hiddenState };
}

function toCue(entityId: string, { timeMs, prediction, bytes, model }: CoreCue): Cue {
  return {
    entityId,
    timeMs,
    prediction: prediction ?? undefined,
    bytes: bytes ?? undefined,
    of: ({ type }) => (model?.[0] === type ? JSON.parse(model[1]) : undefined),
  };
}
