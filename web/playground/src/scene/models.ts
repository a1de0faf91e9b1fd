// What each kind of entity looks like, and how its parts move. Body axes are x right, y up and -z forward.

import type { Entity } from "inphase";
import { wheels } from "inphase/movement";
import {
  CapsuleGeometry,
  CircleGeometry,
  CylinderGeometry,
  DoubleSide,
  IcosahedronGeometry,
  Mesh,
  MeshBasicMaterial,
} from "three";
import type { Island, Triple } from "../island.ts";
import { Shape } from "./shape.ts";

const COLOURS = [0xff5a3c, 0x2f7de1, 0x18b889, 0xffb627, 0x9b5de5, 0xf15bb5, 0x00b4d8];
const WHITE = 0xf7f4ee;
const DARK = 0x252c3a;
const GLASS = 0x274a6e;
const BLUR = new MeshBasicMaterial({
  color: DARK,
  transparent: true,
  opacity: 0.16,
  side: DoubleSide,
  depthWrite: false,
});

export interface Model {
  /** Its moving parts are its children. */
  readonly body: Mesh;
  readonly labelHeightM: number;
  animate?(entity: Entity, frameS: number): void;
}

export function modelOf(entity: Entity, island: Island): Model {
  const colour = COLOURS[(entity.payload[0] ?? 0) % COLOURS.length];
  if (entity.kind === "person") return person(colour);
  if (entity.kind === "car") return car(colour);
  if (entity.kind === "plane") return plane(colour);
  if (entity.kind === "tanker") return tanker();
  const carousel = island.carousel.reduce((shape, block) => shape.block(block), new Shape());
  for (const turn of [0, 1]) carousel.box(turn ? [8.6, 0.26, 0.5] : [0.5, 0.26, 8.6], [0, 0, 0], WHITE);
  return { body: carousel.mesh(), labelHeightM: 0 };
}

function person(colour: number): Model {
  const body = new Shape()
    .add(new CapsuleGeometry(0.25, 0.3, 3, 8).scale(1, 1, 0.8), colour, [0, 1.04, 0])
    .add(new IcosahedronGeometry(0.22, 1), WHITE, [0, 1.6, 0])
    .box([0.28, 0.13, 0.16], [0, 1.61, -0.15], GLASS)
    .box([0.32, 0.38, 0.16], [0, 1.12, 0.24], WHITE)
    .mesh();
  const limb = (lengthM: number, radiusM: number, paint: number, at: Triple) => {
    const mesh = new Shape().add(new CapsuleGeometry(radiusM, lengthM, 2, 6), paint, [0, -lengthM / 2, 0]).mesh();
    mesh.position.set(...at);
    body.add(mesh);
    return mesh;
  };
  const legs = [-1, 1].map((side) => limb(0.62, 0.1, DARK, [0.12 * side, 0.72, 0]));
  const arms = [-1, 1].map((side) => limb(0.45, 0.075, colour, [0.33 * side, 1.28, 0]));
  let strideRad = 0;
  const animate = (entity: Entity, frameS: number) => {
    // A rider has its base's speed without taking a step.
    const { base, position, velocity } = entity;
    const [x, z] = base ? [position.z - base.position.z, base.position.x - position.x] : [0, 0];
    const speedMps = Math.hypot(velocity.x - x * (base?.spin.y ?? 0), velocity.z - z * (base?.spin.y ?? 0));
    strideRad += 2.4 * speedMps * frameS;
    const swingRad = entity.signal("grounded") ? Math.sin(strideRad) * Math.min(speedMps / 4.5, 1) * 0.8 : 0.7;
    legs[0].rotation.x = arms[1].rotation.x = swingRad;
    legs[1].rotation.x = arms[0].rotation.x = -swingRad;
  };
  return { body, labelHeightM: 2.05, animate };
}

function car(colour: number): Model {
  const shape = new Shape()
    .hull(
      colour,
      [0.8, -0.45, -2.1],
      [0.75, -0.12, -2.1],
      [0.9, 0.1, -1.1],
      [0.9, -0.5, -1.5],
      [0.9, -0.5, 1.7],
      [0.9, 0.16, 1.6],
      [0.82, 0.14, 2.1],
      [0.82, -0.38, 2.1],
    )
    .hull(GLASS, [0.8, 0.1, -0.9], [0.62, 0.56, -0.2], [0.62, 0.56, 0.85], [0.8, 0.14, 1.65])
    .box([1.26, 0.05, 1.1], [0, 0.58, 0.32], WHITE)
    .box([1.8, 0.05, 0.36], [0, 0.46, 1.95], DARK)
    .box([1.6, 0.16, 0.12], [0, -0.36, 2.08], DARK);
  for (const side of [-0.55, 0.55]) {
    shape.box([0.06, 0.32, 0.2], [side, 0.3, 1.92], DARK);
    shape.box([0.42, 0.11, 0.06], [side, -0.02, 2.1], 0xb3121b).box([0.34, 0.12, 0.06], [side, -0.24, -2.1], 0xfff3c4);
  }
  const body = shape.mesh();
  const tyres = [0, 1, 2, 3].map(() =>
    new Shape()
      .add(new CylinderGeometry(0.35, 0.35, 0.34, 12).rotateZ(Math.PI / 2), DARK)
      .add(new CylinderGeometry(0.2, 0.2, 0.36, 5).rotateZ(Math.PI / 2), WHITE)
      .mesh(),
  );
  body.add(...tyres);
  const rolledRad = [0, 0, 0, 0];
  const animate = (entity: Entity, frameS: number) => {
    for (const [index, { position, quaternion, spinRadPerS }] of wheels(entity).entries()) {
      rolledRad[index] += spinRadPerS * frameS;
      tyres[index].position.copy(position);
      tyres[index].quaternion.copy(quaternion);
      tyres[index].rotateX(-rolledRad[index]);
    }
  };
  return { body, labelHeightM: 1.3, animate };
}

/** A chord of a wing or a fin: its leading and trailing edges, and its thickest point. */
function rib(x: number, y: number, front: number, back: number): Triple[] {
  const [thickest, half] = [front + 0.3 * (back - front), 0.06 * (back - front)];
  return [
    [x, y, front],
    [x, y + half, thickest],
    [x, y - half / 2, thickest],
    [x, y, back],
  ];
}

/** The right half of a fuselage's section. */
function ring(radiusM: number, y: number, z: number): Triple[] {
  return [1, 3, 5, 7, 9].map((tenths) => {
    const angleRad = (tenths * Math.PI) / 10;
    return [radiusM * Math.sin(angleRad), y + radiusM * Math.cos(angleRad), z];
  });
}

function propeller(body: Mesh, radiusM: number, at: Triple): void {
  const disc = new Mesh(new CircleGeometry(radiusM, 20), BLUR);
  disc.position.set(...at);
  body.add(disc);
}

function plane(colour: number): Model {
  const body = new Shape()
    .hull(WHITE, ...ring(0.6, 0, -1.5), ...ring(0.62, 0, 0.7), ...ring(0.14, 0.25, 4.7))
    .hull(colour, ...ring(0.6, 0, -1.5), ...ring(0.45, 0, -2.3), [0, 0, -2.75])
    .hull(GLASS, [0.36, 0.42, -1.2], [0.24, 0.95, -0.5], [0.24, 0.95, 0.4], [0.4, 0.4, 0.6], [0.1, 0.5, 1.9])
    .pair(colour, ...rib(0.3, -0.3, -1, 0.9), ...rib(4.5, 0.06, -0.7, 0.55))
    .pair(WHITE, ...rib(4.5, 0.06, -0.7, 0.55), ...rib(5.5, 0.16, -0.45, 0.4))
    .pair(colour, ...rib(0, 0.28, 3.6, 4.7), ...rib(1.9, 0.28, 4.1, 4.75))
    .hull(colour, [0.07, 0.3, 3.2], [0.05, 0.3, 4.75], [0.03, 1.65, 4.35], [0.03, 1.65, 4.9])
    .mesh();
  propeller(body, 1, [0, 0, -2.5]);
  return { body, labelHeightM: 2.3 };
}

function tanker(): Model {
  const [grey, orange] = [0xcfd8e3, 0xff8a2a];
  const shape = new Shape()
    .hull(
      WHITE,
      [0, -0.3, -11.5],
      ...ring(1, -0.2, -10.3),
      ...ring(1.7, 0, -7.5),
      ...ring(1.7, 0, 4),
      ...ring(0.45, 1, 12),
    )
    .hull(GLASS, [0.6, 0.6, -10], [1.15, 0.7, -8.8], [0.7, 1.4, -8.4])
    .hull(orange, ...ring(1.74, 0, 2), ...ring(1.74, 0, 3.4))
    .pair(grey, ...rib(0, 1.6, -3.6, 1), ...rib(13.5, 2, -2.4, -0.1))
    .pair(orange, ...rib(13.5, 2, -2.4, -0.1), ...rib(15.5, 2.1, -2, -0.3))
    .pair(grey, ...rib(0, 1.3, 8.6, 11.8), ...rib(5.6, 1.4, 10.4, 11.9))
    .hull(orange, [0.25, 1.2, 6.4], [0.15, 1.2, 11.8], [0.08, 6.4, 10.2], [0.08, 6.4, 12]);
  const engines = [-8.6, -4.4, 4.4, 8.6];
  for (const x of engines) {
    shape.add(new CapsuleGeometry(0.6, 2.8, 2, 8).rotateX(Math.PI / 2), GLASS, [x, 1.2, -2.9]);
  }
  for (const x of [-11, 11]) {
    // A hose from a pod under each wing, sagging to its drogue.
    shape.add(new CapsuleGeometry(0.35, 2, 2, 6).rotateX(Math.PI / 2), WHITE, [x, 1.3, -0.6]);
    shape.add(new CylinderGeometry(0.06, 0.06, 23.6, 5).rotateX(Math.PI / 2 + 0.235), DARK, [x, -1.45, 12]);
    shape.add(new CylinderGeometry(0.5, 0.08, 0.9, 8).rotateX(Math.PI / 2), orange, [x, -4.25, 23.8]);
  }
  const body = shape.mesh();
  for (const x of engines) propeller(body, 1.9, [x, 1.2, -4.8]);
  return { body, labelHeightM: 7.5 };
}
