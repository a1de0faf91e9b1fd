// What peers must agree on, as plain data.

import type { Engine } from "./engine.js";
import type { Vec3Like } from "./motion.js";
import type { Message, Property } from "./properties.js";

/**
 * A game's name, its kinds of entity and its messages.
 *
 * A server takes a client whose schema is part of its own, and its rates, precision and rules are the ones used.
 * `inphase serve` adopts the schema of the first client to join.
 */
export interface Schema {
  readonly name: string;
  /** By name. */
  readonly kinds: Readonly<Record<string, Kind>>;
  readonly messages?: readonly Message<unknown>[];
  /** How many steps models take in a second. The default is 60. */
  readonly tickRateHz?: number;
}

/** A sort of entity. Every setting has a default, so `{}` is a kind. */
export interface Kind {
  /** Numbers that travel with the pose, by name. */
  readonly signals?: Readonly<Record<string, Signal>>;
  readonly properties?: readonly Property<unknown>[];
  /** One of `inphase/movement`'s. */
  readonly model?: Model;
  /** How this client first shows entities of this kind. The default is `"auto"`. */
  readonly view?: View;
  readonly viewSettings?: ViewSettings;
  /** The default is 30. */
  readonly sendRateHz?: number;
  /** Rounding on the wire. The default is 2 mm and 0.05 degrees. */
  readonly precision?: { readonly metres: number; readonly degrees: number };
  /** A state is withheld while the last one, carried on in a straight line, is this close to it. */
  readonly tolerance?: { readonly metres: number; readonly degrees: number };
  /** By default, what a client spawned goes with it. */
  readonly whenOwnerLeaves?: "auto" | "despawn" | "coastToRest" | "passToAnotherClient" | "serverCarriesOn";
  readonly ownerLimits?: OwnerLimits;
  /** It is only its properties, such as a scoreboard. */
  readonly withoutMotion?: boolean;
  /** Any client may take one that is unmanned, and its owner may hand it to another. */
  readonly claimable?: boolean;
  /** Only the server may spawn it. */
  readonly serverOnly?: boolean;
  /** It is sent to every client, whatever the range. */
  readonly alwaysRelevant?: boolean;
  /** It is hidden from all but its controller until the server gives it a group. */
  readonly forGroup?: boolean;
  /** A client may own it, though it has a model that the server could run. */
  readonly ownable?: boolean;
  /** A client may only predict it, even on a server that lacks the model. */
  readonly predictedOnly?: boolean;
  /** Any viewer may have the model's whole state, for the `"simulated"` view. */
  readonly simulatedByViewers?: boolean;
}

type SignalType = "float" | "unit" | "angleDeg" | "angleRad" | "integer" | "boolean" | "timer";

/** A signal's type, alone or with options. A `"unit"` runs from 0 to 1. Integers and booleans step, and the rest blend. */
export type Signal =
  | SignalType
  | (({ readonly type: SignalType } | { readonly type: "bounded"; readonly min: number; readonly max: number }) & {
      /** It stays on the peer that writes it. */
      readonly local?: boolean;
      /** It is one of the pilot's controls: eased over 50 ms, and sent to the server more often than poses. */
      readonly control?: boolean;
    });

/** What the server accepts from an owner. A state past a limit is refused, and the owner is corrected. */
export interface OwnerLimits {
  readonly maxSpeedMps?: number;
  readonly maxAccelerationMps2?: number;
  readonly maxBaseDistanceM?: number;
  /** The lowest and highest corner of the box that the entity must stay in. */
  readonly bounds?: readonly [Vec3Like, Vec3Like];
}

/**
 * Which instant of a remote entity is shown.
 *
 * - `"auto"`: the present for what is near and has proved predictable, and otherwise buffered.
 * - `"buffered"`: as recent as the link allows while staying accurate.
 * - `"present"`: your own instant, by prediction.
 * - `"spectator"`: half a second back or more, so that nothing is predicted.
 * - `"simulated"`: your own tick, by stepping the entity's model.
 */
export type View = "auto" | "buffered" | "present" | "spectator" | "simulated";

/** The limits and rates of a view. The defaults suit anything from a person on foot to a jet. */
export interface ViewSettings {
  /** The least that a buffered view waits beyond the fastest transit. The default is 0. */
  readonly minDelayMs?: number;
  /** The most. The default is 500. */
  readonly maxDelayMs?: number;
  /** The default is 500. */
  readonly spectatorDelayMs?: number;
  /** How far past its newest state an entity keeps its speed. The default is 1,000. */
  readonly bridgingLimitMs?: number;
  /** A buffered view waits longer rather than often bridge with more error than this. The default is 0.005. */
  readonly bridgingErrorM?: number;
  /** How quickly a revision is blended in. The default is 60. */
  readonly positionCorrectionPerS?: number;
  readonly rotationCorrectionPerS?: number;
  /** A larger revision is shown at once. The defaults are 50 m and 180 degrees. */
  readonly snapDistanceM?: number;
  readonly snapAngleDeg?: number;
  /** `"auto"` shows the present within this range and horizon. The defaults are 1,000 m and 500 ms. */
  readonly autoRangeM?: number;
  readonly autoHorizonMs?: number;
  /** Whether `"auto"` asks for proof, which is the default, always may show the present, or never does. */
  readonly predictability?: "measured" | "predictable" | "erratic";
  /** Entities this near each other are shown at one instant. The defaults are 100 m, and a wait of 250 ms at most. */
  readonly neighbourRangeM?: number;
  readonly neighbourWaitMs?: number;
  /** How much of the path is kept behind the instant shown. The default is 250. */
  readonly historyMs?: number;
  /** Added to the instant shown. */
  readonly timeOffsetMs?: number;
}

/** A ready-made model, with the types of its input, its state and its cues. */
export interface Model<Input = unknown, State = unknown, Cue = unknown> {
  readonly type: string;
  /** Only for the type checker. */
  readonly types?: { input: Input; state: State; cue: Cue };
  /** @internal JSON, which only the larger build reads. */
  readonly declaration: string;
  /** @internal The build of the core that has its code. */
  readonly engine: () => Promise<Engine>;
}
