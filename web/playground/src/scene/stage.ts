// Draws the world, keeping one actor for each entity.

import type { Entity } from "inphase";
import { Scene, WebGLRenderer } from "three";
import type { Island } from "../island.ts";
import type { Session } from "../session.ts";
import { Actor } from "./actor.ts";
import { ChaseCamera } from "./camera.ts";
import { landscape } from "./landscape.ts";
import { Sky } from "./sky.ts";

/** Finer than this costs a phone its frame rate, and shows nothing more. */
const MAX_PIXEL_RATIO = 2;

export class Stage {
  readonly canvas: HTMLCanvasElement;
  readonly camera = new ChaseCamera();
  readonly #renderer: WebGLRenderer;
  readonly #scene = new Scene();
  readonly #sky = new Sky(this.#scene);
  readonly #actors = new Map<Entity, Actor>();
  #hasIsland = false;
  #isResized = true;

  /** Throws if the browser has no WebGL 2. */
  constructor(canvas: HTMLCanvasElement) {
    this.canvas = canvas;
    this.#renderer = new WebGLRenderer({ canvas, antialias: true });
    this.#renderer.shadowMap.enabled = true;
    this.camera.lens.position.set(0, 170, 600);
    addEventListener("resize", () => {
      this.#isResized = true;
    });
  }

  /** Every server has the same one, so it is built once. */
  setIsland(island: Island): void {
    if (!this.#hasIsland) this.#scene.add(landscape(island));
    this.#hasIsland = true;
  }

  draw({ player, witness, island }: Session, own: Entity | undefined, showsGhosts: boolean, frameS: number): void {
    if (own) this.camera.follow(own, island, frameS);
    for (const [entity, actor] of this.#actors) {
      if (player.entity(entity.id) === entity) continue;
      actor.remove();
      this.#actors.delete(entity);
    }
    for (const entity of player.entities) {
      const actor = this.#actors.get(entity) ?? new Actor(entity, island, this.#scene);
      this.#actors.set(entity, actor);
      const truth = showsGhosts && entity !== own ? witness.entity(entity.id)?.estimate() : undefined;
      actor.draw(truth, this.camera.lens, frameS);
    }
    this.#render();
  }

  /** For while nothing moves. */
  drawIfResized(): void {
    if (this.#isResized) this.#render();
  }

  #render(): void {
    if (this.#isResized) {
      this.#isResized = false;
      this.#renderer.setPixelRatio(Math.min(devicePixelRatio, MAX_PIXEL_RATIO));
      this.#renderer.setSize(innerWidth, innerHeight, false);
      this.camera.resize(innerWidth, innerHeight);
    }
    this.#sky.follow(this.camera.focus, this.camera.lens.position);
    this.#renderer.render(this.#scene, this.camera.lens);
  }
}
