// The island, as `server/src/island.rs` writes it.

import type { Box, Level } from "inphase/movement";

export type Triple = [x: number, y: number, z: number];

export const PAINTS = {
  stone: 0xd9c8ab,
  white: 0xf6f1e7,
  coral: 0xf0644c,
  yellow: 0xffc247,
  teal: 0x22b3ad,
  trunk: 0x6f4e37,
};

export interface Block {
  readonly centre: Triple;
  readonly size: Triple;
  readonly quaternion: [x: number, y: number, z: number, w: number];
  readonly paint: keyof typeof PAINTS;
}

export interface Island {
  readonly seaLevelM: number;
  readonly columns: number;
  readonly spacingM: number;
  readonly heights: number[];
  readonly blocks: Block[];
  readonly carousel: Block[];
  readonly circuit: Triple[];
}

export function levelOf({ blocks, carousel, spacingM, columns, heights }: Island): Level {
  const box = ({ centre, size, quaternion }: Block): Box => ({ type: "box", centre, size, quaternion });
  return {
    shapes: [...blocks.map(box), { type: "heightField", centre: [0, 0, 0], spacingM, columns, heights }],
    kinds: { carousel: { shapes: carousel.map(box) } },
  };
}

/** The highest corner of the cell of the terrain under a point, or the sea. */
export function groundBelowM({ columns, spacingM, heights, seaLevelM }: Island, x: number, z: number): number {
  const [column, row] = [x, z].map((metres) => Math.floor(metres / spacingM + (columns - 1) / 2));
  if (Math.min(column, row) < 0 || Math.max(column, row) >= columns - 1) return seaLevelM;
  const at = row * columns + column;
  return Math.max(seaLevelM, heights[at], heights[at + 1], heights[at + columns], heights[at + columns + 1]);
}
