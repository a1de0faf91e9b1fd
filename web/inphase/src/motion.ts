// Poses, and the rows of numbers in which they cross to and from the core.

import { InphaseError } from "./errors.js";

/** Metres, in any right-handed frame. three.js's `Vector3.copy` takes one. */
export interface Vec3 {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

/** A unit quaternion. three.js's `Quaternion.copy` takes one. */
export interface Quat extends Vec3 {
  readonly w: number;
}

export type Vec3Like = Vec3 | readonly [x: number, y: number, z: number];
export type QuatLike = Quat | readonly [x: number, y: number, z: number, w: number];

/**
 * A pose, with whatever rates you know. The rest are worked out from successive poses. A three.js object is one.
 * Rates are in the world frame.
 */
export interface Motion {
  readonly position: Vec3Like;
  readonly quaternion?: QuatLike;
  readonly velocity?: Vec3Like;
  /** Angular velocity, in radians a second. */
  readonly spin?: Vec3Like;
  readonly acceleration?: Vec3Like;
  readonly angularAcceleration?: Vec3Like;
  /** From `position`, in body axes. Viewers predict that point. */
  readonly centreOfGravity?: Vec3Like;
  /** Simulated seconds for each real second: 0 while paused. The default is 1. */
  readonly timeScale?: number;
}

/** A pose and its first rates. */
export interface Kinematics {
  readonly position: Vec3;
  readonly quaternion: Quat;
  readonly velocity: Vec3;
  /** Angular velocity in the world frame, in radians a second. */
  readonly spin: Vec3;
}

type Writable<T> = { -readonly [K in keyof T]: T[K] };

/** Kinematics that are changed in place, so that a frame makes no garbage. */
export class Pose implements Kinematics {
  readonly position: Vec3 = { x: 0, y: 0, z: 0 };
  readonly quaternion: Quat = { x: 0, y: 0, z: 0, w: 1 };
  readonly velocity: Vec3 = { x: 0, y: 0, z: 0 };
  readonly spin: Vec3 = { x: 0, y: 0, z: 0 };
}

/** How many numbers `readPose` reads. */
export const POSE_LENGTH = 13;

/** Reads what `rows::pose` writes. */
export function readPose<P extends Kinematics>(pose: P, row: ArrayLike<number>, at: number): P {
  readVector(pose.position, row, at);
  const quaternion: Writable<Quat> = pose.quaternion;
  quaternion.x = row[at + 3];
  quaternion.y = row[at + 4];
  quaternion.z = row[at + 5];
  quaternion.w = row[at + 6];
  readVector(pose.velocity, row, at + 7);
  readVector(pose.spin, row, at + 10);
  return pose;
}

function readVector(vector: Writable<Vec3>, row: ArrayLike<number>, at: number): void {
  vector.x = row[at];
  vector.y = row[at + 1];
  vector.z = row[at + 2];
}

const motionRow = new Float64Array(27);

/** Writes what `rows::motion` reads. The row is good until the next call. */
export function toRow(motion: Motion): Float64Array {
  if (motion?.position == null)
    throw new InphaseError("InvalidMotion", "a motion needs a position, as in { position: [x, y, z] }");
  const { quaternion } = motion;
  if (quaternion == null && "rotation" in motion) {
    throw new InphaseError("InvalidMotion", `a motion has no rotation, but a quaternion: ${ABOUT_Z}`);
  }
  if (quaternion != null && typeof quaternion !== "object") {
    throw new InphaseError("InvalidMotion", `the motion's quaternion needs x, y, z and w: ${ABOUT_Z}`);
  }
  writeVector("position", motion.position, 0);
  writeVector("quaternion", quaternion ?? IDENTITY, 3);
  motionRow[6] = quaternion == null ? 1 : "w" in quaternion ? quaternion.w : quaternion[3];
  motionRow[7] = motion.timeScale ?? 1;
  writeVector("centreOfGravity", motion.centreOfGravity ?? IDENTITY, 8);
  writeRate("velocity", motion.velocity, 11);
  writeRate("spin", motion.spin, 15);
  writeRate("acceleration", motion.acceleration, 19);
  writeRate("angularAcceleration", motion.angularAcceleration, 23);
  return motionRow;
}

const IDENTITY = [0, 0, 0, 1] as const;
const ABOUT_Z = "a turn of a radians about z is [0, 0, Math.sin(a / 2), Math.cos(a / 2)]";

/** Whatever is no number becomes NaN, which the core refuses by name. */
function writeVector(name: string, vector: Vec3Like | QuatLike, at: number): void {
  const named = vector as Vec3;
  const listed = vector as readonly number[];
  if ((named.z ?? listed[2]) === undefined) {
    throw new InphaseError("InvalidMotion", `the motion's ${name} needs x, y and z: in a flat game, give z as 0`);
  }
  motionRow[at] = named.x ?? listed[0];
  motionRow[at + 1] = named.y ?? listed[1];
  motionRow[at + 2] = named.z ?? listed[2];
}

function writeRate(name: string, rate: Vec3Like | undefined, at: number): void {
  motionRow[at] = rate == null ? 0 : 1;
  if (rate != null) writeVector(name, rate, at + 1);
}
