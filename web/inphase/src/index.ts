/**
 * A client of an inphase server, for browsers.
 *
 * ```js
 * import { connect } from "inphase";
 *
 * const client = await connect("https://127.0.0.1:4433", { name: "my-game", kinds: { ship: {} } });
 * const ship = client.spawn("ship", { position: [0, 0, 0] });
 * requestAnimationFrame(function frame(timeMs) {
 *   client.update(timeMs);
 *   ship.publish({ position: [timeMs / 1000, 0, 0] });
 *   for (const entity of client.entities) draw(entity.position, entity.quaternion);
 *   requestAnimationFrame(frame);
 * });
 * ```
 *
 * `inphase/movement` has the ready-made character, car and aircraft, and `inphase/track` a track alone.
 * @module
 */

export { type Client, connect, isSupported, type Recipient, type SpawnOptions } from "./client.js";
export type { Entity, SeatId } from "./entity.js";
export { type Cause, type DisconnectCause, InphaseError, type RefusalCause } from "./errors.js";
export type { ClientEvents, Cue, Handover, Scene } from "./events.js";
export type { Kinematics, Motion, Quat, QuatLike, Vec3, Vec3Like } from "./motion.js";
export type { ConnectOptions, LinkConditions, ServerOptions } from "./options.js";
export {
  listProperty,
  type Message,
  type MessageOptions,
  mapProperty,
  message,
  type Property,
  type PropertyOptions,
  property,
} from "./properties.js";
export type { Kind, Model, OwnerLimits, Schema, Signal, View, ViewSettings } from "./schema.js";
export type { ClientStats, PredictionStats, ViewStats } from "./stats.js";
export * as types from "./types.js";
