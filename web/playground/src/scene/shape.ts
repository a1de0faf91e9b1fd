// Builds one faceted, painted geometry out of simple solids.

import {
  BoxGeometry,
  type BufferGeometry,
  Color,
  type ColorRepresentation,
  Float32BufferAttribute,
  Mesh,
  MeshLambertMaterial,
  Quaternion,
  Vector3,
} from "three";
import { ConvexGeometry } from "three/addons/geometries/ConvexGeometry.js";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import { type Block, PAINTS, type Triple } from "../island.ts";

const PAINTED = new MeshLambertMaterial({ vertexColors: true, flatShading: true });

export class Shape {
  readonly #parts: BufferGeometry[] = [];

  add(solid: BufferGeometry, colour: ColorRepresentation, at: Triple = [0, 0, 0]): this {
    const part = (solid.index ? solid.toNonIndexed() : solid).deleteAttribute("uv").translate(...at);
    const colours = Array(part.attributes.position.count).fill(new Color(colour).toArray()).flat();
    this.#parts.push(part.setAttribute("color", new Float32BufferAttribute(colours, 3)));
    return this;
  }

  box(size: Triple, at: Triple, colour: ColorRepresentation): this {
    return this.add(new BoxGeometry(...size), colour, at);
  }

  block({ centre, size, quaternion, paint }: Block): this {
    return this.add(new BoxGeometry(...size).applyQuaternion(new Quaternion(...quaternion)), PAINTS[paint], centre);
  }

  /** The convex hull of these points and their mirror images in x. */
  hull(colour: ColorRepresentation, ...points: Triple[]): this {
    const both = points.flatMap(([x, y, z]) => [new Vector3(x, y, z), new Vector3(-x, y, z)]);
    return this.add(new ConvexGeometry(both), colour);
  }

  /** The convex hull of these points, and a mirror image of it in x. */
  pair(colour: ColorRepresentation, ...points: Triple[]): this {
    for (const side of [1, -1]) {
      this.add(new ConvexGeometry(points.map(([x, y, z]) => new Vector3(side * x, y, z))), colour);
    }
    return this;
  }

  geometry(): BufferGeometry {
    return mergeGeometries(this.#parts);
  }

  mesh(): Mesh {
    return painted(this.geometry());
  }
}

export function painted(geometry: BufferGeometry): Mesh {
  const mesh = new Mesh(geometry, PAINTED);
  mesh.castShadow = true;
  mesh.receiveShadow = true;
  return mesh;
}

/** From 0 to 1, and always the same for the same number. */
export function scatter(seed: number): number {
  return Math.abs(Math.sin(seed * 12.9898) * 43758.5453) % 1;
}
