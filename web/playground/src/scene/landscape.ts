// The island as it is drawn: the solid parts exactly as they collide, and the paint, leaves and far hills on top.

import {
  BufferGeometry,
  CircleGeometry,
  Color,
  ConeGeometry,
  CylinderGeometry,
  Float32BufferAttribute,
  Group,
  IcosahedronGeometry,
  MathUtils,
  Mesh,
  MeshLambertMaterial,
  Triangle,
  Vector3,
} from "three";
import { type Island, PAINTS } from "../island.ts";
import { painted, Shape, scatter } from "./shape.ts";

export const SEA = new Color(0x1683b8);
const FOAM = new Color(0x9fe8ff);
const SHALLOWS = new Color(0x5fdcd0);
const SAND = new Color(0xf1dfae);
const MEADOW = new Color(0x8cc152);
const UPLAND = new Color(0x4f9a4e);
const ROCK = new Color(0x9b917f);
const LEAVES = [0x2f7d4f, 0x3f9351, 0x62a844, 0x276b52, 0xe2a03a];
const INLAND_RADIUS_M = 280;
const ROAD_HALF_WIDTH_M = 7.5;

export function landscape(island: Island): Group {
  const sea = new Mesh(
    new CircleGeometry(9000, 24).rotateX(-Math.PI / 2),
    new MeshLambertMaterial({ color: SEA, depthWrite: false }),
  );
  // The terrain paints its own shallows over this, so that the two never fight for the same depth.
  sea.position.y = island.seaLevelM;
  sea.renderOrder = -1;
  return new Group().add(sea, whitecaps(island), terrain(island), markings(island), scenery(island), farHills(island));
}

class Facets {
  readonly #positions: number[] = [];
  readonly #colours: number[] = [];

  add(corners: Vector3[], colourAt: (corner: Vector3) => Color, lowestM = 0): void {
    for (const corner of corners) {
      this.#positions.push(corner.x, Math.max(corner.y, lowestM), corner.z);
      this.#colours.push(...colourAt(corner));
    }
  }

  geometry(): BufferGeometry {
    const geometry = new BufferGeometry()
      .setAttribute("position", new Float32BufferAttribute(this.#positions, 3))
      .setAttribute("color", new Float32BufferAttribute(this.#colours, 3));
    geometry.computeVertexNormals();
    return geometry;
  }
}

function terrain({ columns, spacingM, heights, seaLevelM }: Island): Mesh {
  const facets = new Facets();
  const point = (column: number, row: number) => {
    const [x, z] = [column, row].map((index) => (index - (columns - 1) / 2) * spacingM);
    return new Vector3(x, heights[row * columns + column], z);
  };
  for (let row = 0; row < columns - 1; row++) {
    for (let column = 0; column < columns - 1; column++) {
      const [a, b, c, d] = [
        point(column, row),
        point(column, row + 1),
        point(column + 1, row),
        point(column + 1, row + 1),
      ];
      // Each cell is split along the same diagonal as the level's.
      for (const corners of [
        [a, b, c],
        [b, d, c],
      ]) {
        const land = landColour(new Triangle(...corners));
        facets.add(corners, (corner) => shoreColour(corner, land, seaLevelM), seaLevelM);
      }
    }
  }
  const mesh = painted(facets.geometry());
  mesh.castShadow = false;
  return mesh;
}

/** By corners and not by facets, so that the waterline is no saw. */
function shoreColour({ x, y, z }: Vector3, land: Color, seaLevelM: number): Color {
  if (Math.hypot(x, z) < INLAND_RADIUS_M) return land;
  const fade = (fromM: number, toM: number) => MathUtils.smoothstep(seaLevelM - y, fromM, toM);
  return land.clone().lerp(SAND, fade(-8, -3)).lerp(SHALLOWS, fade(-1, 3)).lerp(SEA, fade(4, 12));
}

/** They give the eye a measure of speed and height. */
function whitecaps({ seaLevelM }: Island): Mesh {
  const facets = new Facets();
  for (let index = 0; index < 5000; index++) {
    const [angleRad, rangeM] = [2 * Math.PI * scatter(index), 545 + 2200 * scatter(index + 0.5) ** 1.4];
    const [x, z, sizeM] = [rangeM * Math.cos(angleRad), rangeM * Math.sin(angleRad), 2 + 6 * scatter(index + 0.2)];
    const colour = SEA.clone().lerp(FOAM, 0.05 + 0.4 * scatter(index + 0.7) ** 4);
    const corner = (dx: number, dz: number) => new Vector3(x + dx * sizeM, seaLevelM + 0.3, z + dz * sizeM);
    facets.add([corner(-1, -0.5), corner(-0.2, 0.35), corner(1, 0.5)], () => colour, seaLevelM);
  }
  return new Mesh(facets.geometry(), new MeshLambertMaterial({ vertexColors: true }));
}

function landColour(facet: Triangle): Color {
  const [middle, normal] = [facet.getMidpoint(new Vector3()), facet.getNormal(new Vector3())];
  const colour = MEADOW.clone().lerp(UPLAND, MathUtils.smoothstep(middle.y, 0, 35));
  colour.lerp(ROCK, Math.max(MathUtils.smoothstep(1 - normal.y, 0.2, 0.42), MathUtils.smoothstep(middle.y, 50, 70)));
  return colour.multiplyScalar(0.95 + 0.1 * scatter(middle.x + 7 * middle.z));
}

/** The road and the square's paving, which lie on the plain. */
function markings({ circuit }: Island): Mesh {
  const facets = new Facets();
  const centre = (index: number) => new Vector3(...circuit[(index + circuit.length) % circuit.length]);
  const edge = (index: number, offsetM: number) => {
    const along = centre(index + 1)
      .sub(centre(index - 1))
      .normalize();
    return centre(index).add({ x: -along.z * offsetM, y: 0.02, z: along.x * offsetM });
  };
  const strip = (index: number, fromM: number, toM: number, colour: number) => {
    const [a, b, c, d] = [edge(index, fromM), edge(index, toM), edge(index + 1, fromM), edge(index + 1, toM)];
    facets.add([a, b, c, b, d, c], () => new Color(colour));
  };
  const [tarmac, half] = [0x535a68, ROAD_HALF_WIDTH_M];
  for (const index of circuit.keys()) {
    const kerb = index % 2 === 0 ? PAINTS.coral : PAINTS.white;
    strip(index, -half - 1, -half, kerb);
    strip(index, -half, -0.15, tarmac);
    strip(index, -0.15, 0.15, index % 2 === 0 ? PAINTS.white : tarmac);
    strip(index, 0.15, half, tarmac);
    strip(index, half, half + 1, kerb);
  }
  for (let x = -32; x < 32; x += 4) {
    for (let z = -32; z < 32; z += 4) {
      if (Math.hypot(x + 2, z + 2) > 33) continue;
      const corner = (dx: number, dz: number) => new Vector3(x + dx, 0.02, z + dz);
      const tile = new Color((x + z) % 8 === 0 ? 0xeadcc0 : 0xe0cfae);
      facets.add([corner(0, 0), corner(0, 4), corner(4, 0), corner(0, 4), corner(4, 4), corner(4, 0)], () => tile);
    }
  }
  const offset = { polygonOffset: true, polygonOffsetFactor: -1, polygonOffsetUnits: -4 };
  const mesh = new Mesh(facets.geometry(), new MeshLambertMaterial({ vertexColors: true, ...offset }));
  mesh.receiveShadow = true;
  return mesh;
}

function scenery({ blocks }: Island): Mesh {
  const shape = new Shape();
  for (const [index, block] of blocks.entries()) {
    shape.block(block);
    if (block.paint !== "trunk") continue;
    const [[x, y, z], size] = [block.centre, 2.8 + 1.8 * scatter(index)];
    const leaves = LEAVES[Math.floor(scatter(index + 0.5) ** 1.3 * LEAVES.length)];
    if (y > 12 || index % 3 === 0) {
      shape.add(new ConeGeometry(size, 2 * size, 6), LEAVES[3 * (index % 2)], [x, y + 1.8 + size, z]);
      shape.add(new ConeGeometry(0.7 * size, 1.7 * size, 6), LEAVES[0], [x, y + 1.8 + 2 * size, z]);
    } else {
      shape.add(new IcosahedronGeometry(size).rotateY(index), leaves, [x, y + 1.8 + 0.8 * size, z]);
    }
  }
  return shape.mesh();
}

/** Beyond where anyone may fly. */
function farHills({ seaLevelM }: Island): Mesh {
  const shape = new Shape();
  for (let index = 0; index < 44; index++) {
    const angleRad = Math.floor(index / 4) * 0.571 + 0.3 * scatter(index);
    const [rangeM, heightM] = [4600 + 900 * scatter(index + 0.3), 130 + 420 * scatter(index + 0.6) ** 2];
    const hill = new CylinderGeometry(heightM / 8, 1.5 * heightM + 180, heightM, 6, 1, true).rotateY(index);
    shape.add(hill, 0x3d7f86, [rangeM * Math.cos(angleRad), seaLevelM + heightM / 2, rangeM * Math.sin(angleRad)]);
  }
  return shape.mesh();
}
