// The figures that matter: how far a neighbour is drawn from the truth, and what the link costs.

import type { ClientStats, Entity, Vec3 } from "inphase";
import { NAME } from "../schema.ts";
import type { Session } from "../session.ts";
import { element, setText } from "./dom.ts";

const SAMPLE_MS = 250;
/** Fifteen seconds. */
const SAMPLES = 60;
/** Rates are over two seconds. */
const RATE_SAMPLES = 8;
/** The chart's full height is at least this, so that a few centimetres look as small as they are. */
const LEAST_SCALE_M = 1;

interface Sample {
  readonly timeMs: number;
  readonly errorM: number;
  readonly stats: ClientStats;
}

export class Figures {
  #samples: Sample[] = [];

  reset(): void {
    this.#samples = [];
  }

  update({ player, witness }: Session, own: Entity | undefined, status: string, timeMs: number): void {
    if (own === undefined || timeMs - (this.#samples.at(-1)?.timeMs ?? 0) < SAMPLE_MS) return;
    const named = player.entities.filter((entity) => entity.kind !== "carousel");
    const subject = subjectFor(own, named);
    const truth = subject && witness.entity(subject.id)?.estimate();
    if (subject === undefined || truth === undefined) return;
    const [errorM, stats] = [distanceM(subject.position, truth.position), player.stats()];
    this.#samples = [...this.#samples.slice(1 - SAMPLES), { timeMs, errorM, stats }];

    const earlier = this.#samples.at(-1 - RATE_SAMPLES) ?? this.#samples[0];
    const perS = (total: (stats: ClientStats) => number) =>
      (1000 * (total(stats) - total(earlier.stats))) / Math.max(timeMs - earlier.timeMs, SAMPLE_MS);
    const players = named.filter((entity) => entity.controllerId !== undefined).length;
    setText("subject", subject.get(NAME) ?? subject.kind);
    setText("error", errorM < 0.995 ? `${Math.round(errorM * 100)} cm` : `${errorM.toFixed(1)} m`);
    setText("round-trip", `${Math.round(stats.roundTripMs)} ms`);
    setText("delay", `${Math.max(0, Math.round(subject.stats().delayMs))} ms`);
    setText("corrections", `${perS((stats) => stats.prediction.corrections).toFixed(1)} /s`);
    setText("download", `${(perS((stats) => stats.bytesReceived) / 1000).toFixed(1)} kB/s`);
    setText("upload", `${(perS((stats) => stats.bytesSent) / 1000).toFixed(1)} kB/s`);
    setText("crowd", `${players}, ${named.length - players}`);
    setText("gauge", status);
    this.#chart();
  }

  #chart(): void {
    const scaleM = Math.max(LEAST_SCALE_M, ...this.#samples.map(({ errorM }) => errorM));
    const x = (index: number) => (100 * (index + SAMPLES - this.#samples.length)) / (SAMPLES - 1);
    const points = this.#samples.map(({ errorM }, index) => `L${x(index)} ${24 - (24 * errorM) / scaleM}`);
    element("history", SVGPathElement).setAttribute("d", `M${x(0)} 24${points.join("")}V24Z`);
  }
}

/** A pilot watches the tanker, and anyone else the nearest of their own kind. */
function subjectFor(own: Entity, entities: readonly Entity[]): Entity | undefined {
  const kind = own.kind === "plane" ? "tanker" : own.kind;
  const others = entities.filter((entity) => entity.kind === kind && entity !== own);
  return others.sort((a, b) => distanceM(a.position, own.position) - distanceM(b.position, own.position))[0];
}

function distanceM(a: Vec3, b: Vec3): number {
  return Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
}
