import type { Level } from "./level.js";

/** How to recognise a server and be admitted. On this machine, or with a certificate from an authority, none is needed. */
export interface ServerOptions {
  /** The admission token, if the server asks for one. */
  readonly token?: string;
  /** The SHA-256 digests of the server's own short-lived certificates, each as 64 hexadecimal digits. */
  readonly digests?: readonly string[];
  /** Where to fetch those for each connection: a URL that passes on the server's `/.well-known/inphase`. */
  readonly digestsUrl?: string | URL;
  /** How long to wait for the handshake, and then again to be let in. The default is 10,000. */
  readonly timeoutMs?: number;
}

export interface ConnectOptions extends ServerOptions {
  /** What the server's game is given as this client asks to join, such as a name. At most 1,024 bytes. */
  readonly greeting?: string | Uint8Array;
  /** An earlier client's `reconnectKey`, to come back as the same player after the page has crashed. */
  readonly reconnectKey?: Uint8Array;
  /** What the ready-made models move in. It must be the same as the server's. */
  readonly level?: Level;
  /** The most that is sent. The default is 256,000. */
  readonly maxBytesPerS?: number;
  /** Gives up connecting. The promise then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** What to add to the real link, to see how a game stands up to a bad one. Each defaults to 0. */
export interface LinkConditions {
  /** Half of it is added each way. At most 10,000. */
  readonly roundTripMs?: number;
  /** Each datagram is up to this much earlier or later, each way. At most 10,000. */
  readonly jitterMs?: number;
  /** Of datagrams, each way. */
  readonly lossPercent?: number;
}
