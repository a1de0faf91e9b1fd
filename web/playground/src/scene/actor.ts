// One entity on the stage: its model, its ghost and its name.

import type { Entity, Kinematics } from "inphase";
import { type Camera, MathUtils, Mesh, MeshLambertMaterial, type Object3D, type Scene, Vector3 } from "three";
import type { Island } from "../island.ts";
import { NAME } from "../schema.ts";
import { element } from "../ui/dom.ts";
import { type Model, modelOf } from "./models.ts";

/** Players' names show from any distance, and at the edge of the screen while they are out of sight. */
const BOT_LABEL_RANGE_M = 110;
const GHOST_OPACITY = 0.55;
const GLASS = { color: 0x1ab8d0, emissive: 0x2fc4dc, transparent: true, depthWrite: false, flatShading: true };

export class Actor {
  readonly #entity: Entity;
  readonly #model: Model;
  readonly #ghost: Mesh;
  readonly #glass = new MeshLambertMaterial(GLASS);
  readonly #label = document.createElement("bdi");
  readonly #point = new Vector3();

  constructor(entity: Entity, island: Island, scene: Scene) {
    this.#entity = entity;
    this.#model = modelOf(entity, island);
    const ghostOf = (part: Object3D) => new Mesh((part as Mesh).geometry, this.#glass);
    this.#ghost = ghostOf(this.#model.body);
    for (const part of this.#model.body.children) if (part.castShadow) this.#ghost.add(ghostOf(part));
    scene.add(this.#model.body, this.#ghost);
    element("labels").append(this.#label);
  }

  /** With no `truth` it has no ghost. */
  draw(truth: Kinematics | undefined, camera: Camera, frameS: number): void {
    const [entity, ghost, { body }] = [this.#entity, this.#ghost, this.#model];
    body.position.copy(entity.position);
    body.quaternion.copy(entity.quaternion);
    this.#model.animate?.(entity, frameS);

    // A ghost that coincides with its entity fades out, where it would only flicker.
    const errorM = truth ? body.position.distanceTo(truth.position) : 0;
    this.#glass.opacity = GHOST_OPACITY * MathUtils.smoothstep(errorM, 0.03, 0.4);
    ghost.visible = this.#glass.opacity > 0;
    if (truth) {
      ghost.position.copy(truth.position);
      ghost.quaternion.copy(truth.quaternion);
      for (const [index, part] of ghost.children.entries()) {
        part.position.copy(body.children[index].position);
        part.quaternion.copy(body.children[index].quaternion);
      }
    }
    this.#drawLabel(camera);
  }

  remove(): void {
    const { body } = this.#model;
    body.removeFromParent().traverse((part) => part instanceof Mesh && part.geometry.dispose());
    this.#ghost.removeFromParent();
    this.#glass.dispose();
    this.#label.remove();
  }

  #drawLabel(camera: Camera): void {
    const [entity, label, point] = [this.#entity, this.#label, this.#point];
    const [name, isBot] = [entity.get(NAME) ?? "", entity.controllerId === undefined];
    point.copy(entity.position).y += this.#model.labelHeightM;
    const isInRange = !isBot || point.distanceTo(camera.position) < BOT_LABEL_RANGE_M;
    point.project(camera);
    const isBehind = Math.abs(point.z) > 1;
    if (!isBot) {
      const share = Math.max(Math.abs(point.x) / (1 - 110 / innerWidth), Math.abs(point.y) / 0.7, 1e-6);
      point.divideScalar(isBehind ? -share : Math.max(share, 1));
    }
    label.hidden = name === "" || entity.isControlled || !isInRange || (isBot && isBehind);
    label.className = isBot ? "label bot" : "label";
    if (label.textContent !== name) label.textContent = name;
    const [x, y] = [((1 + point.x) * innerWidth) / 2, ((1 - point.y) * innerHeight) / 2];
    label.style.transform = `translate(${x}px, ${y}px) translate(-50%, -100%)`;
  }
}
