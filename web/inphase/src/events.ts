// What a client tells its game.

import type { Entity } from "./entity.js";
import { InphaseError } from "./errors.js";
import type { Kinematics } from "./motion.js";
import type { Property } from "./properties.js";
import type { Model } from "./schema.js";

/** Each event's name, and what its listeners are given. They are called from `client.update`. */
export interface ClientEvents {
  /** The entity is now in `client.entities`, with its properties. A new listener is told of those already there. */
  appear: [entity: Entity];
  /** It no longer is. If it was not despawned, it has left this client's sight, or the session is over. */
  gone: [entity: Entity, despawned: boolean];
  /** Another peer has changed a property. `entity.get(property)` has the new value. */
  change: [entity: Entity, property: Property<unknown>];
  /** This client now controls the entity. One that it owns comes with a handover to start its physics from. */
  gain: [entity: Entity, handover: Handover | undefined];
  /** It no longer does. */
  lose: [entity: Entity];
  /** The server has moved an entity that this client owns, or refused its motion: restart its physics from `handover`. */
  correct: [entity: Entity, handover: Handover];
  /** The server's state was this far from this client's prediction, which has been replayed. Nothing needs doing. */
  mispredict: [entity: Entity, errorM: number];
  /** Another client has asked for an entity that this client owns. `entity.handOver(clientId)` gives it to them. */
  request: [entity: Entity, clientId: number];
  /** Play this. Each cue comes once, however often it is replayed. An entity that lasted less than a frame is `undefined`. */
  cue: [entity: Entity | undefined, cue: Cue];
  /** A cue that this client predicted never happened: stop its sound. */
  cancelcue: [entity: Entity | undefined, cue: Cue];
  /** Plain bytes from the server's game. For typed messages, see `client.onMessage`. */
  bytes: [bytes: Uint8Array];
  /** The server is in this scene. Load it, and then call `client.finishLoading`. A new listener is told of one that waits. */
  loadscene: [scene: Scene];
  /** Play in the scene has begun. */
  startscene: [];
  /** The server has refused a spawn or a message, or a model's set-up is wrong. With no listener, it goes to the console. */
  error: [error: InphaseError, entity: Entity | undefined];
  /** The session is over, and every entity has gone. `error.isLinkFailure` says whether to `reconnect`. */
  disconnect: [error: InphaseError];
}

const EVENTS: Record<keyof ClientEvents, true> = {
  appear: true,
  gone: true,
  change: true,
  gain: true,
  lose: true,
  correct: true,
  mispredict: true,
  request: true,
  cue: true,
  cancelcue: true,
  bytes: true,
  loadscene: true,
  startscene: true,
  error: true,
  disconnect: true,
};

/** @internal A listener for a misspelt event would never be called. */
export function checkEvent(name: string): void {
  if (Object.hasOwn(EVENTS, name)) return;
  const events = Object.keys(EVENTS).join(", ");
  throw new InphaseError("UnknownEvent", `there is no event "${name}", only ${events}. For a message, use onMessage`);
}

/** Where a new owner starts from, at the instant of the last update. It is relative to `baseId` if there is one. */
export interface Handover extends Kinematics {
  readonly baseId: string | undefined;
  /** What the last authority left with `setHiddenState`. */
  readonly hiddenState: Uint8Array;
}

/** Something that an entity did at one instant. */
export interface Cue {
  /** The id of the entity that raised it. */
  readonly entityId: string;
  /** When, in shared time. */
  readonly timeMs: number;
  /** Present if the server has yet to agree. A `cancelcue` has the same number. */
  readonly prediction: number | undefined;
  /** What was passed to `raiseCue`, if the cue is not a model's. */
  readonly bytes: Uint8Array | undefined;
  /** What the entity's model raised, if it is of this type. */
  of<C>(model: Model<unknown, unknown, C>): C | undefined;
}

export interface Scene {
  readonly name: string;
  /** A number that differs whenever the scene's content does. */
  readonly version: bigint;
}
