// The world of the ready-made models, as plain data.

import type { QuatLike, Vec3Like } from "./motion.js";

/**
 * Everything solid, and the seats of vehicles. A client and its server must have the same numbers to the last bit, so
 * have both read them from one file, or have one send them to the other: `Math.sin` differs between browsers.
 */
export interface Level {
  /** Fixed in the world, in any order. */
  readonly shapes?: readonly Shape[];
  /** What every entity of a kind has, by the kind's name. */
  readonly kinds?: Readonly<Record<string, Fittings>>;
}

/** In an entity's own frame. */
export interface Fittings {
  /** They make it solid, and characters that stand on it ride it: Rust's `Level::set_base`. */
  readonly shapes?: readonly Shape[];
  /** Numbered from zero: Rust's `Level::set_seats`. */
  readonly seats?: readonly Seat[];
  /** Puts the driver's and the gunner's seat of the kind's car first: Rust's `Car::seats`. */
  readonly carSeats?: boolean;
}

export type Shape = Box | Mesh | HeightField;

/** Rust's `Geometry::add_box`. */
export interface Box {
  readonly type: "box";
  readonly centre: Vec3Like;
  readonly quaternion?: QuatLike;
  /** Along each of its axes. */
  readonly size: Vec3Like;
}

/** Triangles, solid from both sides: Rust's `Geometry::add_mesh`. The arrays of a three.js `BufferGeometry` will do. */
export interface Mesh {
  readonly type: "mesh";
  /** Three numbers for each vertex. */
  readonly vertices: ArrayLike<number>;
  /** Three vertices for each triangle. */
  readonly indices: ArrayLike<number>;
}

/** A square grid of heights along y: Rust's `Geometry::add_height_field`. */
export interface HeightField {
  readonly type: "heightField";
  readonly centre: Vec3Like;
  readonly quaternion?: QuatLike;
  readonly spacingM: number;
  readonly columns: number;
  /** Rows of `columns` values. A row runs along x, and the rows follow one another along z. */
  readonly heights: ArrayLike<number>;
}

export interface Seat {
  /** Where the sitter's feet are. */
  readonly position: Vec3Like;
  /** Where a character stands to get in, and is put when it gets out. */
  readonly door: Vec3Like;
  /** The sitter's attitude. By default it is the vehicle's. */
  readonly quaternion?: QuatLike;
  /** How far from the door a character may be to get in. The default is 2. */
  readonly reachM?: number;
}
