// Settings, events and statistics as they cross to and from the core.
//
// They are in postcard's format, which both sides have already: JSON would add a tenth to the download. Names do not
// cross, so each layout lists its fields and variants in the order of the Rust type that it names.

import { InphaseError } from "./errors.js";
import type { Vec3, Vec3Like } from "./motion.js";
import { Reader, type Type, writePart, wrongType } from "./postcard.js";
import { checkDeclared } from "./properties.js";
import {
  array,
  bool,
  bytes,
  entityId,
  enumeration,
  f64,
  option,
  string,
  struct,
  tuple,
  u32,
  union,
  unit,
  type ValueOf,
  vec3,
} from "./types.js";

// biome-ignore lint/suspicious/noExplicitAny: a layout checks its values as it writes them, whatever a caller passed
type Layout = Type<any>;

function adapt<From, To>(type: Type<To>, convert: (value: From) => To): Layout {
  return { ...type, write: (value, writer) => type.write(convert(value), writer) };
}

function checkObject(value: unknown): void {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw wrongType(value, "an object");
}

/** A struct that may be left out. A misspelt field is an error, since it would otherwise do nothing. */
function settings(fields: Record<string, Layout>): Layout {
  const names = Object.keys(fields);
  const layout = struct(fields);
  return {
    ...layout,
    write(value = {}, writer) {
      try {
        checkObject(value);
        const unknown = Object.keys(value).find((name) => !names.includes(name));
        if (unknown !== undefined) {
          throw new InphaseError("InvalidConfig", `there is no setting "${unknown}", only ${names.join(", ")}`);
        }
        layout.write(value, writer);
      } catch (error) {
        throw error instanceof InphaseError ? new InphaseError("InvalidConfig", error.message) : error;
      }
    },
  };
}

/** An object's entries, as `Vec<(String, T)>`. */
function named(type: Layout): Layout {
  return {
    ...array(type),
    write(values = {}, writer) {
      checkObject(values);
      const entries = Object.entries(values);
      writer.varint(entries.length);
      for (const [name, value] of entries) {
        string.write(name, writer);
        writePart(name, type, value, writer);
      }
    },
  };
}

const list = (item: Layout) => adapt(array(item), (items: unknown[] = []) => items);
const flag = adapt(bool, (value: boolean = false) => value);
const url = adapt(string, (value: string | URL) => (value instanceof URL ? value.href : value));
const finite = adapt(f64, (value: number) => {
  if (Number.isFinite(value)) return value;
  throw wrongType(value, "a finite number");
});
const number = option(finite);
const vector = adapt(vec3, (value: Vec3Like) => {
  return Array.isArray(value) ? { x: value[0], y: value[1], z: value[2] } : (value as Vec3);
});
/** A `u64` that never nears 2^53. */
const count: Type<number> = { ...u32, read: (reader) => Number(reader.varint(64)) };

/** `inphase::View` */
export const VIEW = enumeration("auto", "buffered", "present", "spectator", "simulated");

/** `view::Settings` */
const VIEW_SETTINGS = settings({
  minDelayMs: number,
  maxDelayMs: number,
  spectatorDelayMs: number,
  bridgingLimitMs: number,
  bridgingErrorM: number,
  positionCorrectionPerS: number,
  rotationCorrectionPerS: number,
  snapDistanceM: number,
  snapAngleDeg: number,
  autoRangeM: number,
  autoHorizonMs: number,
  predictability: option(enumeration("measured", "predictable", "erratic")),
  neighbourRangeM: number,
  neighbourWaitMs: number,
  historyMs: number,
  timeOffsetMs: number,
});

/** `schema::DeclaredSignal` */
const SIGNAL = adapt(
  settings({
    type: enumeration("float", "unit", "bounded", "angleDeg", "angleRad", "integer", "boolean", "timer"),
    min: number,
    max: number,
    local: flag,
    control: flag,
  }),
  (signal: unknown) => (typeof signal === "string" ? { type: signal } : signal),
);

/** `inphase::ValueType` */
const VALUE_TYPE = enumeration(..."Bool U8 U16 U32 U64 I8 I16 I32 I64 F32 F64 Text Other".split(" "));
export const MODEL_MAKERS = "character(), car() or aircraft()";
const declared = (maker: string, type: Layout) =>
  adapt(type, (handle: { declaration: unknown }) => {
    checkDeclared(handle, maker);
    return handle.declaration;
  });
const POSE_ERROR = option(settings({ metres: finite, degrees: finite }));

/** `schema::DeclaredProperty` */
const PROPERTY = settings({
  name: string,
  shape: union({ Value: unit, Map: VALUE_TYPE, List: unit }),
  valueType: VALUE_TYPE,
  writer: option(enumeration("server", "authority")),
  audience: option(enumeration("viewers", "controller", "group")),
  atOnce: flag,
});

/** `schema::DeclaredKind` */
const KIND = settings({
  signals: named(SIGNAL),
  properties: list(declared("property()", PROPERTY)),
  model: option(declared(MODEL_MAKERS, string)),
  view: option(VIEW),
  viewSettings: VIEW_SETTINGS,
  sendRateHz: number,
  precision: POSE_ERROR,
  tolerance: POSE_ERROR,
  whenOwnerLeaves: option(enumeration("despawn", "coastToRest", "passToAnotherClient", "serverCarriesOn", "auto")),
  ownerLimits: settings({
    maxSpeedMps: number,
    maxAccelerationMps2: number,
    maxBaseDistanceM: number,
    bounds: option(tuple(vector, vector)),
  }),
  withoutMotion: flag,
  claimable: flag,
  serverOnly: flag,
  alwaysRelevant: flag,
  forGroup: flag,
  ownable: flag,
  predictedOnly: flag,
  simulatedByViewers: flag,
});

/** `schema::DeclaredMessage` */
const MESSAGE = settings({ name: string, valueType: VALUE_TYPE, betweenPlayers: flag, unreliable: flag });

/** `session::Setup` */
export const SETUP = settings({
  schema: settings({
    name: string,
    kinds: named(KIND),
    messages: list(declared("message()", MESSAGE)),
    tickRateHz: number,
  }),
  greeting: bytes,
  reconnectKey: option(bytes),
  maxBytesPerS: number,
});

/** `session::Address` */
export const ADDRESS = settings({
  url,
  token: option(string),
  digests: list(string),
  digestsUrl: option(url),
  timeoutMs: number,
});

/** `session::LinkConditions` */
export const LINK_CONDITIONS = settings({ roundTripMs: number, jitterMs: number, lossPercent: number });

/** `track::Options` */
export const TRACK_OPTIONS = settings({ view: option(VIEW), viewSettings: VIEW_SETTINGS, signals: named(SIGNAL) });

/** `inphase::To`, and the entities that a message names. */
export const ENVELOPE = tuple(
  adapt(union({ server: unit, client: u32, group: u32, everyone: unit }), (to: unknown) => {
    const [type, value] = typeof to === "string" ? [to, null] : (Object.entries(to ?? {})[0] ?? []);
    const isKnown = (typeof to === "string" ? ["server", "everyone"] : ["client", "group"]).includes(type as string);
    if (!isKnown) throw wrongType(to, 'a recipient: "server", "everyone", { client: id } or { group: number }');
    return { type, value } as never;
  }),
  array(entityId),
);

/** `stats::ClientStats` */
export const CLIENT_STATS = struct({
  roundTripMs: f64,
  jitterMs: f64,
  clockUncertaintyMs: f64,
  isClockLocked: bool,
  clockResets: u32,
  budgetBytesPerS: f64,
  bytesWaiting: count,
  datagramsSent: count,
  datagramsLost: count,
  datagramsReceived: count,
  bytesSent: count,
  bytesReceived: count,
  prediction: struct({ leadMs: f64, corrections: count, replayedSteps: count, lateInputs: count, snaps: count }),
});

/** `stats::ViewStats` */
export const VIEW_STATS = struct({
  view: VIEW as Type<Exclude<ValueOf<typeof VIEW>, "auto">>,
  delayMs: f64,
  jitterMs: f64,
  bufferDepth: count,
  receivedRateHz: f64,
  isExtrapolating: bool,
  isStale: bool,
  expectedErrorM: f64,
  offsetM: f64,
  snaps: count,
});

/** `events::Start` */
const HANDOVER = struct({ pose: array(f64), base: option(entityId), hiddenState: bytes });
/** `events::PlayedCue` */
const CUE = struct({
  timeMs: f64,
  prediction: option(count),
  bytes: option(bytes),
  model: option(tuple(string, string)),
});
const [entity, cause, reason] = [entityId, string, string];

/** `events::Event` */
const EVENT = union({
  joined: unit,
  disconnect: struct({ cause, reason }),
  loadscene: unit,
  startscene: unit,
  gone: struct({ entity, despawned: bool }),
  change: struct({ entity, property: string }),
  gain: struct({ entity, handover: option(HANDOVER) }),
  lose: struct({ entity }),
  correct: struct({ entity, handover: HANDOVER }),
  mispredict: struct({ entity, errorM: f64 }),
  request: struct({ entity, client: u32 }),
  refuse: struct({ entity, cause, reason }),
  error: struct({ entity: option(entityId), cause, reason }),
  cue: struct({ entity, cue: CUE }),
  cancelcue: struct({ entity, cue: CUE }),
  bytes: struct({ bytes }),
  message: struct({ name: string, from: option(u32), bytes }),
});

type Flat<E> = E extends { type: infer T; value: infer V } ? { type: T } & (V extends null ? unknown : V) : never;
export type CoreEvent = Flat<ValueOf<typeof EVENT>>;
export type CoreHandover = ValueOf<typeof HANDOVER>;
export type CoreCue = ValueOf<typeof CUE>;

/** Unlike a peer's bytes, the core's must be of their type. */
export function read<T>(type: Type<T>, written: Uint8Array): T {
  return type.read(new Reader(written));
}

export function readEvents(written: Uint8Array): CoreEvent[] {
  return read(array(EVENT), written).map(({ type, value }) => ({ type, ...value }) as CoreEvent);
}
