// What the page and the server agree on. `server/src/schema.rs` is the server's copy.

import { message, property, type Schema, types, type View } from "inphase";
import { aircraft, car, character } from "inphase/movement";

export type Mode = "walk" | "drive" | "fly";

export const PERSON = character();
export const CAR = car();
export const PLANE = aircraft();

export const NAME = property("name", types.string);
export const PLAY = message<Mode>("play", types.enumeration("walk", "drive", "fly"));
export const HIDDEN = message("hidden", types.bool);
export const RENAME = message("rename", types.string);
export const SAY = message("say", types.string);
export const SAID = message("said", types.tuple(types.string, types.string));

export function schema(view: View): Schema {
  const named = { serverOnly: true, properties: [NAME], view };
  return {
    name: "inphase web playground",
    kinds: {
      person: { ...named, model: PERSON },
      car: { ...named, model: CAR },
      plane: { ...named, model: PLANE },
      tanker: { ...named, model: PLANE },
      carousel: { serverOnly: true, view },
    },
    messages: [PLAY, HIDDEN, RENAME, SAY, SAID],
  };
}
