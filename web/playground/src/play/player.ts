// Turns the controls into the input of whichever body the server has given this player.

import type { Client, Entity } from "inphase";
import { type ChaseCamera, yawOf } from "../scene/camera.ts";
import { CAR, PERSON, PLANE } from "../schema.ts";
import type { Controls } from "./controls.ts";
import { Pilot } from "./pilot.ts";

export class Player {
  /** A line for the player, such as the speed. */
  status = "";
  readonly #controls: Controls;
  readonly #camera: ChaseCamera;
  #body: Entity | undefined;
  #pilot = new Pilot();
  #yawRad = 0;

  constructor(controls: Controls, camera: ChaseCamera) {
    this.#controls = controls;
    this.#camera = camera;
  }

  giveInput(client: Client, frameS: number): void {
    const body = client.entities.find((entity) => entity.isControlled);
    if (body !== this.#body) {
      this.#body = body;
      this.#pilot = new Pilot();
      this.#yawRad = 0;
    }
    const { right, forward } = this.#controls;
    const action = this.#controls.takeAction();
    if (body === undefined) return;
    const speed = `${Math.round(3.6 * Math.hypot(body.velocity.x, body.velocity.y, body.velocity.z))} km/h`;
    if (body.kind === "person") {
      this.#walk(body, right, forward, action);
      this.status = body.base ? "Riding the carousel" : "";
    } else if (body.kind === "car") {
      body.setInput(CAR, { steering: right, throttle: forward, handbrake: action });
      this.status = speed;
    } else {
      const tanker = client.entities.find((entity) => entity.kind === "tanker");
      body.setInput(PLANE, this.#pilot.fly(body, tanker, { right, forward, isFast: action }, frameS));
      const who = this.#pilot.isFollowing ? "The autopilot follows the tanker" : "You are flying";
      this.status = `${who} · ${speed}`;
    }
  }

  /** The stick is relative to the camera, and the character faces the way that it goes. */
  #walk(body: Entity, right: number, forward: number, jump: boolean): void {
    const pace = Math.min(Math.hypot(right, forward), 1);
    if (pace > 0) {
      this.#yawRad = this.#camera.yawRad - Math.atan2(right, forward) - yawOf(body.state(PERSON).controlFrame);
    }
    body.setInput(PERSON, { forward: pace, yawRad: this.#yawRad, jump, sprint: this.#controls.isSprinting });
  }
}
