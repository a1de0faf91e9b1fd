/**
 * One entity's view, for a game that keeps its own netcode. Push timestamped states in, and sample once a frame.
 *
 * ```js
 * import { Track } from "inphase/track";
 *
 * const track = new Track();
 * socket.onmessage = ({ data }) => {
 *   const { timeMs, position } = read(VIEW_STATS, data);
 *   track.push(timeMs, { position });
 * };
 * // In each frame:
 * if (track.sample()) mesh.position.copy(track.position);
 * ```
 *
 * Importing this module loads the WebAssembly. It also runs in Node.
 * @module
 */

import type { Track as CoreTrack } from "../wasm/core/bindings.js";
import { read, TRACK_OPTIONS, VIEW, VIEW_STATS } from "./abi.js";
import { coreEngine } from "./engine.js";
import { InphaseError } from "./errors.js";
import { type Kinematics, type Motion, Pose, readPose, toRow } from "./motion.js";
import { encode } from "./postcard.js";
import type { Signal, View, ViewSettings } from "./schema.js";
import type { ViewStats } from "./stats.js";

const engine = await coreEngine();
let memory = new Float64Array();

export interface TrackOptions {
  /** The default is `"buffered"`, which works whatever the sender's clock says. `"present"` needs the two to agree. */
  readonly view?: View;
  readonly viewSettings?: ViewSettings;
  /** Numbers that come with each state, by name. */
  readonly signals?: Readonly<Record<string, Signal>>;
}

export interface PushOptions {
  /** When the state arrived, on the clock that you sample by. The default is `performance.now()`. */
  readonly arrivedMs?: number;
  /** A value for each of the track's signals. */
  readonly signals?: Readonly<Record<string, number | boolean>>;
  /** The sender's count of teleports. Nothing is shown between two states whose counts differ. */
  readonly teleports?: number;
}

/** `sample` changes `position`, `quaternion`, `velocity` and `spin` in place. Nothing needs freeing. */
export class Track extends Pose {
  /** The instant last shown, on the sender's clock. */
  timeMs = Number.NaN;
  readonly #core: CoreTrack;
  readonly #signals: readonly string[];
  readonly #values: Float64Array;

  constructor(options: TrackOptions = {}) {
    super();
    this.#core = new engine.Track(encode(TRACK_OPTIONS, options));
    this.#signals = Object.keys(options.signals ?? {});
    this.#values = new Float64Array(this.#signals.length);
  }

  /** Adds the state that was true at `timeMs` on the sender's clock. States may come late, twice or out of order. */
  push(timeMs: number, motion: Motion, options: PushOptions = {}): void {
    const { arrivedMs = performance.now(), signals, teleports = 0 } = options;
    for (const [index, name] of this.#signals.entries()) {
      if (signals?.[name] === undefined) throw new InphaseError("WrongType", `the state lacks signal "${name}"`);
      this.#values[index] = Number(signals[name]);
    }
    this.#core.push(timeMs, toRow(motion), this.#values, teleports, arrivedMs);
  }

  /** Says that the newest state still held at `timeMs`. Without it, a sender that withholds states looks like a bad link. */
  confirm(timeMs: number): void {
    this.#core.confirm(timeMs);
  }

  /** Moves to the pose to draw in the frame at `nowMs`. It returns false until the view reaches the first state. */
  sample(nowMs: number = performance.now()): boolean {
    const at = this.#core.sample(nowMs) / Float64Array.BYTES_PER_ELEMENT;
    if (at === 0) return false;
    // When the core's memory grows, views of it become empty.
    if (memory.length === 0) memory = new Float64Array(engine.linearMemory().buffer);
    this.timeMs = memory[at];
    readPose(this, memory, at + 1);
    return true;
  }

  /** The best estimate for any instant on the sender's clock, without smoothing. */
  estimate(timeMs: number): Kinematics | undefined {
    const row = this.#core.estimate(timeMs);
    return row && readPose(new Pose(), row, 0);
  }

  /** A signal at the instant last shown. */
  signal(name: string): number | undefined {
    return this.#core.signal(name);
  }

  /** Changes the view. The instant shown eases to the new one. */
  setView(view: View): void {
    this.#core.setView(encode(VIEW, view));
  }

  /** Tells the `"auto"` view how far the entity is from the viewer. Until then it takes it to be far away. */
  setRangeM(rangeM: number): void {
    this.#core.setRangeM(rangeM);
  }

  /** As of the last sample. */
  stats(): ViewStats {
    return read(VIEW_STATS, this.#core.stats());
  }
}
