import type { View } from "./schema.js";

/** The state of a connection. Totals are since it was made. */
export interface ClientStats {
  /** The median of recent round trips. */
  readonly roundTripMs: number;
  /** How far they stray either way. */
  readonly jitterMs: number;
  /** The most that shared time can be wrong by. */
  readonly clockUncertaintyMs: number;
  /** Whether shared time has stopped jumping. */
  readonly isClockLocked: boolean;
  /** How often shared time has started afresh because a clock stepped, as after a sleep. */
  readonly clockResets: number;
  /** What this client may send now. It is lower while the link is congested. */
  readonly budgetBytesPerS: number;
  /** Of reliable messages that have yet to be sent. */
  readonly bytesWaiting: number;
  readonly datagramsSent: number;
  /** Those sent that were not acknowledged in time. */
  readonly datagramsLost: number;
  readonly datagramsReceived: number;
  /** Of datagrams and messages, without QUIC's headers. */
  readonly bytesSent: number;
  readonly bytesReceived: number;
  readonly prediction: PredictionStats;
}

export interface PredictionStats {
  /** How long before the server runs a tick this client may start it. */
  readonly leadMs: number;
  /** Replays caused by a wrong prediction of an entity that this client controls. */
  readonly corrections: number;
  readonly replayedSteps: number;
  /** Inputs that reached the server after their tick. */
  readonly lateInputs: number;
  /** Times that an entity jumped. */
  readonly snaps: number;
}

/** The state of one entity's view. */
export interface ViewStats {
  /** The view in effect: what `"auto"` has chosen. */
  readonly view: Exclude<View, "auto">;
  /** From the instant shown to now. For a track alone, that includes any offset between the two clocks. */
  readonly delayMs: number;
  readonly jitterMs: number;
  /** How many held states are later than the instant shown. */
  readonly bufferDepth: number;
  readonly receivedRateHz: number;
  /** The instant shown is past everything that is known. */
  readonly isExtrapolating: boolean;
  /** It is so far past that the entity is fading to rest. */
  readonly isStale: boolean;
  /** The root-mean-square error of recent predictions this far ahead. */
  readonly expectedErrorM: number;
  /** How much of past revisions is still being hidden. */
  readonly offsetM: number;
  /** How many revisions were too large to blend. */
  readonly snaps: number;
}
