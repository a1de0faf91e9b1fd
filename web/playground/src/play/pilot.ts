// Fly-by-wire. The stick asks for a bank and a rate of climb, and with hands off the plane returns to the tanker.
//
// It only makes inputs, so the plane is predicted exactly as if a person held the controls.

import type { Entity } from "inphase";
import type { AircraftInput, AircraftState } from "inphase/movement";
import { MathUtils, Quaternion, Vector3 } from "three";
import { PLANE } from "../schema.ts";

const { clamp } = MathUtils;

const GRAVITY_MPS2 = 9.81;
const CRUISE_MPS = 50;
const FASTEST_MPS = 70;
const SLOWEST_MPS = 37;
const HANDS_OFF_S = 4;
// Each loop is about a third as quick as the one inside it.
const POSITION_GAIN_PER_S = 0.15;
const COURSE_GAIN_PER_S = 0.5;
const HEIGHT_GAIN_PER_S = 0.35;
const CLIMB_GAIN_PER_S = 1.3;

interface Stick {
  readonly right: number;
  readonly forward: number;
  readonly isFast: boolean;
}

interface Wanted {
  readonly speedMps: number;
  readonly climbMps: number;
  readonly bankRad: number;
}

export class Pilot {
  #idleS = HANDS_OFF_S;

  get isFollowing(): boolean {
    return this.#idleS >= HANDS_OFF_S;
  }

  fly(plane: Entity, tanker: Entity | undefined, { right, forward, isFast }: Stick, frameS: number): AircraftInput {
    this.#idleS = right !== 0 || forward !== 0 || isFast ? 0 : this.#idleS + frameS;
    const byHand = { speedMps: isFast ? FASTEST_MPS : CRUISE_MPS, climbMps: 12 * forward, bankRad: right };
    return controlsFor(tanker && this.isFollowing ? follow(plane, tanker) : byHand, plane.state(PLANE));
  }
}

/** Closes on the place where `server/src/players.rs` starts this player. */
function follow(plane: Entity, tanker: Entity): Wanted {
  const [side, row] = [plane.payload[0] % 2 === 0 ? 1 : -1, (plane.payload[0] % 8) >> 1];
  // Not as they are drawn, which depends on the view.
  const [own, leader] = [plane.estimate(), tanker.estimate()];
  const offset = new Vector3(side * (11 + 13 * row), -3 * side, 37 + 5 * side + 10 * row);
  offset.applyQuaternion(new Quaternion().copy(leader.quaternion));
  const gap = offset.clone().add(leader.position).sub(own.position);
  const wanted = offset.crossVectors(leader.spin, offset).add(leader.velocity);
  const climbMps = leader.velocity.y + HEIGHT_GAIN_PER_S * gap.y;
  wanted.addScaledVector(gap, POSITION_GAIN_PER_S).setY(0);

  const velocity = new Vector3().copy(own.velocity);
  const toTheLeftRad = Math.atan2(velocity.clone().cross(wanted).y, velocity.dot(wanted));
  const turnRadPerS = leader.spin.y + COURSE_GAIN_PER_S * toTheLeftRad;
  return {
    speedMps: clamp(velocity.dot(wanted) / Math.max(velocity.length(), 1), SLOWEST_MPS, FASTEST_MPS),
    climbMps: clamp(climbMps, -8, 6),
    bankRad: clamp(-Math.atan((velocity.length() * turnRadPerS) / GRAVITY_MPS2), -0.8, 0.8),
  };
}

/** Solves the light plane's equations roughly. The numbers follow from its mass, wing and tail. */
function controlsFor(wanted: Wanted, state: AircraftState): AircraftInput {
  const speedMps = Math.max(state.airspeedMps, 10);
  const [sine, cosine] = [Math.sin(state.bankRad), Math.max(Math.cos(state.bankRad), 0.5)];
  // It gives up the climb before it would stall.
  const climbMps = Math.min(wanted.climbMps, speedMps - 33);
  const liftMps2 = (GRAVITY_MPS2 + CLIMB_GAIN_PER_S * (climbMps - state.climbMps)) / cosine;
  const attackRad = clamp(((103 * liftMps2) / speedMps ** 2 - 0.25) / 4.8, -0.15, 0.22);
  const turning = (GRAVITY_MPS2 * sine) / speedMps ** 2;
  const elevatorRad = 2 * attackRad - state.angleOfAttackRad + (13 * turning * sine) / cosine - 0.026;
  return {
    pitch: clamp(elevatorRad / 0.35, -1, 1),
    roll: clamp(2.5 * (wanted.bankRad - state.bankRad) - 30 * turning, -1, 1),
    yaw: clamp(38 * turning, -1, 1),
    throttle: clamp(0.33 + 0.18 * (wanted.speedMps - speedMps) + 0.08 * state.climbMps, 0, 1),
    gearUp: true,
  };
}
