/**
 * The ready-made character, car and aircraft: the models of Rust's `inphase-movement`, the same to the last bit.
 *
 * ```js
 * import { connect } from "inphase";
 * import { character } from "inphase/movement";
 *
 * const PERSON = character();
 * const level = { shapes: [{ type: "box", centre: [0, -0.5, 0], size: [100, 1, 100] }] };
 * const client = await connect(url, { name: "my-game", kinds: { person: { model: PERSON } } }, { level });
 * const me = client.spawn("person", { position: [0, 0, 0] }, { predicted: true });
 * // In each frame:
 * me.setInput(PERSON, { forward: 1, yawRad, jump });
 * client.update();
 * ```
 *
 * A predicted entity needs a Rust server that has the same model, settings and level. On `inphase serve`, leave out
 * `predicted`, and the client runs the model itself. Body axes are x right, y up and -z forward, as three.js's cameras are.
 *
 * A schema with one of these models makes `connect` load the larger WebAssembly that has their code.
 * @module
 */

import { loader, toJson } from "./engine.js";
import type { Entity } from "./entity.js";
import { POSE_LENGTH, Pose, type Quat, readPose, type Vec3, type Vec3Like } from "./motion.js";
import type { Model } from "./schema.js";

export type { Box, Fittings, HeightField, Level, Mesh, Seat, Shape } from "./level.js";

const engine = loader(
  () => import("../wasm/movement/bindings.js"),
  () => new URL("../wasm/movement/bindings_bg.wasm", import.meta.url),
);

/** Rust's names, as `radius_m` for `radiusM`. The core refuses any that it does not know. */
function toSnakeCase(settings: unknown): unknown {
  if (Array.isArray(settings)) return settings.map(toSnakeCase);
  if (typeof settings !== "object" || settings === null || "x" in settings) return settings;
  const rename = (key: string) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [rename(key), toSnakeCase(value)]));
}

function listKinds(settingsByKind: object = {}): unknown[] {
  return Object.entries(settingsByKind).map(([kind, settings]) => [kind, toSnakeCase(settings)]);
}

function model<I, S, C>(type: string, settings: object, options: object): Model<I, S, C> {
  return { type, engine, declaration: toJson({ [type]: { ...options, settings: toSnakeCase(settings) } }) };
}

/** Each is the field of Rust's `CharacterSettings` with the same words, and has its default. */
export interface CharacterSettings {
  readonly up?: Vec3Like;
  readonly radiusM?: number;
  readonly heightM?: number;
  readonly crouchedHeightM?: number;
  readonly stepHeightM?: number;
  readonly maxSlopeRad?: number;
  readonly walkSpeedMps?: number;
  readonly sprintSpeedMps?: number;
  readonly crouchSpeedMps?: number;
  readonly accelerationMps2?: number;
  readonly frictionMps2?: number;
  readonly airControlMps2?: number;
  readonly turnRateRadPerS?: number;
  readonly gravityMps2?: number;
  readonly maxFallSpeedMps?: number;
  readonly jumpHeightM?: number;
  readonly jumpGraceS?: number;
  readonly sprintDurationS?: number;
  readonly recoveryDurationS?: number;
  /** Characters of one kind block each other. */
  readonly solid?: boolean;
}

export interface CharacterOptions {
  /** Other kinds of character that it bumps into, with their settings: Rust's `blocked_by`, in this order. */
  readonly blockedBy?: Readonly<Record<string, CharacterSettings>>;
}

/** What is left out is zero or false. */
export interface CharacterInput {
  /** From -1 to 1, relative to the yaw. */
  readonly right?: number;
  readonly forward?: number;
  /** Faces this far to the left, in the state's `controlFrame`. Zero is along -z. */
  readonly yawRad?: number;
  /** It jumps when this turns true, not while it is held. */
  readonly jump?: boolean;
  readonly crouch?: boolean;
  readonly sprint?: boolean;
  /** Gets into the nearest free seat or the one with this number, or out. Give it only in the frame of the key's press. */
  readonly seat?: "nearest" | "leave" | number;
}

export interface CharacterState {
  /** From 0 to 1. */
  readonly stamina: number;
  readonly isGrounded: boolean;
  readonly isCrouched: boolean;
  /** What yaw is measured in, which turns with a base or a seat. Turn the camera with it. */
  readonly controlFrame: Quat;
}

export type CharacterCue =
  | { readonly type: "jumped" | "satDown" | "stoodUp" | "seatRefused" }
  | { readonly type: "landed"; readonly speedMps: number };

/**
 * A capsule that walks, jumps, crouches, sprints, rides and sits: Rust's `Character`, with no clips or custom moves.
 *
 * Its position is at its feet. Its signals are `grounded`, `crouched` and, for its controller, `stamina`.
 */
export function character(
  settings: CharacterSettings = {},
  options: CharacterOptions = {},
): Model<CharacterInput, CharacterState, CharacterCue> {
  return model("character", settings, { ...options, blockedBy: listKinds(options.blockedBy) });
}

/** Each is the field of Rust's `CarSettings` with the same words, and has its default. */
export interface CarSettings {
  readonly up?: Vec3Like;
  /** The width, height and length of the body. The default is 1.8, 1 and 4.2. */
  readonly sizeM?: Vec3Like;
  readonly massKg?: number;
  /** Cars of one kind collide with each other, as they do by default. */
  readonly solid?: boolean;
  readonly wheelbaseM?: number;
  readonly trackM?: number;
  readonly wheelRadiusM?: number;
  readonly groundClearanceM?: number;
  readonly suspensionTravelM?: number;
  readonly dampingRatio?: number;
  readonly accelerationMps2?: number;
  readonly topSpeedMps?: number;
  readonly reverseSpeedMps?: number;
  readonly brakingMps2?: number;
  readonly coastingMps2?: number;
  readonly maxSteeringRad?: number;
  readonly grip?: number;
  readonly driftGrip?: number;
  readonly airLevellingPerS?: number;
  readonly rightingDelayS?: number;
}

export interface CarOptions {
  /** Other kinds of car that it collides with, with their settings: Rust's `colliding_with`, in this order. */
  readonly collidingWith?: Readonly<Record<string, CarSettings>>;
}

/** What is left out is zero or false. */
export interface CarInput {
  /** From -1 to 1, positive to the right. The wheels follow smoothly, so keys will do. */
  readonly steering?: number;
  /** From -1, full reverse, to 1. Against the way that the car is rolling it brakes first. */
  readonly throttle?: number;
  /** From 0 to 1. */
  readonly brake?: number;
  readonly handbrake?: boolean;
}

export interface CarState {
  /** The input of the last step: what a driver who takes over should start from. */
  readonly controls: Required<CarInput>;
  /** Negative in reverse. */
  readonly speedMps: number;
  readonly isOnGround: boolean;
  readonly isOverturned: boolean;
}

export type CarCue =
  | { readonly type: "righting" }
  | { readonly type: "landed"; readonly speedMps: number }
  /** `otherId` is the entity that it hit, or `null` for the fixed level. */
  | { readonly type: "crashed"; readonly speedMps: number; readonly otherId: string | null };

/**
 * A car on four sprung wheels: Rust's `Car`. Its position is the centre of its body.
 *
 * Viewers get the signals `steering_rad`, `throttle`, `brake`, `handbrake`, `speed_mps`, `skid` and `on_ground`.
 */
export function car(settings: CarSettings = {}, options: CarOptions = {}): Model<CarInput, CarState, CarCue> {
  return model("car", settings, { ...options, collidingWith: listKinds(options.collidingWith) });
}

/** One wheel, in its car's body axes. */
export interface Wheel {
  /** Its hub, which moves with the suspension. */
  readonly position: Vec3;
  /** How it is steered. Its axle is along x. */
  readonly quaternion: Quat;
  /** Positive when it rolls forwards, which is a turn about -x. Add it up in each frame for the angle to draw. */
  readonly spinRadPerS: number;
}

/** The wheels to draw on any car: the front left, front right, rear left and rear right. */
export function wheels(car: Entity): Wheel[] {
  const rows = car.wheelRows();
  return Array.from({ length: rows.length / POSE_LENGTH }, (_, index) => {
    const { position, quaternion, spin } = readPose(new Pose(), rows, index * POSE_LENGTH);
    return { position, quaternion, spinRadPerS: spin.x };
  });
}

/** Each is the field of Rust's `AircraftSettings` with the same words, and defaults to the preset's. */
export interface AircraftSettings {
  readonly up?: Vec3Like;
  readonly massKg?: number;
  readonly inertiaKgM2?: Vec3Like;
  readonly wingAreaM2?: number;
  readonly spanM?: number;
  readonly camberLift?: number;
  readonly liftSlope?: number;
  readonly stallAngleRad?: number;
  readonly parasiteDrag?: number;
  readonly flapLift?: number;
  readonly flapDrag?: number;
  readonly airbrakeDrag?: number;
  readonly gearDrag?: number;
  readonly pitchStability?: number;
  readonly pitchDamping?: number;
  readonly yawStability?: number;
  readonly yawDamping?: number;
  readonly dihedralEffect?: number;
  readonly neutralAngleRad?: number;
  readonly elevatorAuthorityRad?: number;
  readonly trimAuthorityRad?: number;
  readonly aileronMoment?: number;
  readonly rudderMoment?: number;
  readonly powerW?: number;
  readonly staticThrustN?: number;
  readonly spoolS?: number;
  readonly idleRpm?: number;
  readonly maxRpm?: number;
  readonly wheels?: readonly Vec3Like[];
  readonly skids?: readonly Vec3Like[];
  readonly hullRadiusM?: number;
  readonly towHook?: Vec3Like;
}

export interface AircraftOptions {
  /** The default is `"lightPlane"`. */
  readonly preset?: "lightPlane" | "glider";
  /** Sends the instruments' signals to viewers too: Rust's `with_shared_gauges`. */
  readonly sharedGauges?: boolean;
}

/** What is left out is centred or closed, with the gear down. */
export interface AircraftInput {
  /** From -1 to 1: positive raises the nose, rolls to the right and yaws to the right. */
  readonly pitch?: number;
  readonly roll?: number;
  readonly yaw?: number;
  readonly trim?: number;
  /** From 0 to 1. */
  readonly throttle?: number;
  readonly flaps?: number;
  readonly airbrake?: number;
  readonly wheelBrakes?: number;
  readonly gearUp?: boolean;
}

export interface AircraftState {
  /** The input that keeps every control where it is: what a pilot who takes over should start from. */
  readonly controls: Required<AircraftInput>;
  readonly airspeedMps: number;
  readonly heightM: number;
  readonly climbMps: number;
  readonly pitchRad: number;
  /** Positive with the right wing down. */
  readonly bankRad: number;
  /** To the right of -z, from -π to π. */
  readonly headingRad: number;
  readonly angleOfAttackRad: number;
  readonly loadFactor: number;
  readonly rpm: number;
  readonly isStalled: boolean;
  readonly isOnGround: boolean;
  /** The velocity of the air. */
  readonly wind: Vec3;
}

export type AircraftCue =
  | { readonly type: "liftedOff" | "ropeBroke" }
  | { readonly type: "touchedDown" | "crashed"; readonly speedMps: number };

/**
 * A propeller aircraft or a glider: Rust's `Aircraft`.
 *
 * Viewers get the signals `elevator`, `aileron`, `rudder`, `trim`, `throttle`, `flaps`, `airbrake`, `gear`, `rpm`,
 * `stalled` and `on_ground`.
 */
export function aircraft(
  settings: AircraftSettings = {},
  options: AircraftOptions = {},
): Model<AircraftInput, AircraftState, AircraftCue> {
  return model("aircraft", settings, options);
}
