// A camera that trails the player, and that a drag swings round.

import type { Entity, Quat } from "inphase";
import { MathUtils, PerspectiveCamera, Quaternion, type Vector2, Vector3 } from "three";
import { groundBelowM, type Island } from "../island.ts";

const RAD_PER_PIXEL = 0.006;
/** On a tall screen the view is widened until it takes in this much from side to side. */
const LEAST_WIDTH_DEG = 50;
const HEIGHT_DEG = 58;

/** `turnPerS` is how quickly it swings behind. A plane is seen from a little outside the turn, with the island beyond. */
const RIGS: Record<string, { distanceM: number; aboveM: number; pitchRad: number; yawRad: number; turnPerS: number }> =
  {
    person: { distanceM: 8, aboveM: 2.1, pitchRad: 0.16, yawRad: 0, turnPerS: 0 },
    car: { distanceM: 10.5, aboveM: 1.7, pitchRad: 0.19, yawRad: 0, turnPerS: 4 },
    plane: { distanceM: 26, aboveM: 6, pitchRad: 0.36, yawRad: 0.45, turnPerS: 3 },
  };

/** To the left of -z. */
export function yawOf(quaternion: Quat): number {
  const forward = new Vector3(0, 0, -1).applyQuaternion(new Quaternion().copy(quaternion));
  return Math.atan2(-forward.x, -forward.z);
}

export class ChaseCamera {
  readonly lens = new PerspectiveCamera(HEIGHT_DEG, 1, 0.5, 12000);
  readonly focus = new Vector3();
  #subject: Entity | undefined;
  #trailRad = 0;
  #swingRad = 0;
  #tiltRad = 0;

  get yawRad(): number {
    return this.#trailRad + this.#swingRad;
  }

  resize(width: number, height: number): void {
    const neededRad = 2 * Math.atan((Math.tan(MathUtils.degToRad(LEAST_WIDTH_DEG / 2)) * height) / width);
    this.lens.aspect = width / height;
    this.lens.fov = Math.max(HEIGHT_DEG, MathUtils.radToDeg(neededRad));
    this.lens.updateProjectionMatrix();
  }

  turn(dragPixels: Vector2): void {
    this.#swingRad -= dragPixels.x * RAD_PER_PIXEL;
    this.#tiltRad = MathUtils.clamp(this.#tiltRad + dragPixels.y * RAD_PER_PIXEL, -0.5, 1.2);
  }

  follow(subject: Entity, island: Island, frameS: number): void {
    const rig = RIGS[subject.kind];
    const facingRad = yawOf(subject.quaternion);
    if (subject !== this.#subject) {
      this.#subject = subject;
      this.#trailRad = facingRad;
      // Players fly on either side of the tanker, and look in towards it.
      this.#swingRad =
        (subject.payload[0] % 2 === 0 ? rig.yawRad : -rig.yawRad / 2) * Math.min(this.lens.aspect + 0.2, 1);
      this.#tiltRad = 0;
    }
    const behindRad = MathUtils.euclideanModulo(facingRad - this.#trailRad + Math.PI, 2 * Math.PI) - Math.PI;
    this.#trailRad += behindRad * (1 - Math.exp(-rig.turnPerS * frameS));
    if (subject.kind === "person") {
      // Walking sideways swings it too, so that the keys alone are enough.
      const { x, z } = subject.velocity;
      this.#trailRad -= 0.14 * (x * Math.cos(this.yawRad) - z * Math.sin(this.yawRad)) * frameS;
    }

    const { position } = this.lens;
    this.focus.copy(subject.position).y += rig.aboveM;
    position.setFromSphericalCoords(rig.distanceM, Math.PI / 2 - rig.pitchRad - this.#tiltRad, this.yawRad);
    position.add(this.focus);
    position.y = Math.max(position.y, groundBelowM(island, position.x, position.z) + 0.7);
    this.lens.lookAt(this.focus);
    this.lens.updateMatrixWorld();
  }
}
