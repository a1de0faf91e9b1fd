// The page's end of a connection: finds the server's digests, starts a carrier, and holds what arrives for the next frame.

/** The framing's version, as in docs/wire.md. */
const PATH = "/inphase/1";
/** Several seconds' worth. Past it the oldest is dropped, because the newest state is the one that counts. */
const MAX_DATAGRAMS = 512;
/** The carrier hears of what has been taken in lots of this size. */
const CREDIT_DATAGRAMS = 64;
const CREDIT_BYTES = 64 << 10;
/** A worker ends with its page, so the page waits this long for it to say goodbye. Nobody notices that in a closing tab. */
const GOODBYE_MS = 50;
/** Ends a wait for a clock that stands still, as a test's may. */
const MAX_CLOCK_READS = 1e6;

/**
 * @typedef {{ type: string, timeMs: number, bytes?: Uint8Array, cost?: number, closeCode?: number, reason?: string }} Report
 * @typedef {{ postMessage(command: object): void }} Port
 */

export function hasWebTransport() {
  return "WebTransport" in globalThis;
}

/** @param {number} length */
export function randomBytes(length) {
  return crypto.getRandomValues(new Uint8Array(length));
}

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((wake) => setTimeout(wake, ms));
}

/**
 * `https://HOST:PORT`, or `undefined` if the text is no server's address. A native client's fingerprint reads as a user name.
 * @param {string} text
 */
export function serverOrigin(text) {
  try {
    const url = new URL(text.includes("://") ? text : `https://${text}`);
    const isPlain = ["/", PATH].includes(url.pathname) && url.search === "" && url.hash === "";
    return url.protocol === "https:" && isPlain ? url.origin : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Only on this machine may the server be asked without proof of who answers. It may also have no need of digests.
 * @param {string} origin
 * @param {string | undefined} digestsUrl
 * @param {AbortSignal} signal
 * @returns {Promise<{ digests: string[], origin_allowed?: boolean }>}
 */
async function discover(origin, digestsUrl, signal) {
  const ask = async (/** @type {string | URL} */ url) => {
    const response = await fetch(url, { signal, cache: "no-store" });
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    return response.json();
  };
  if (digestsUrl !== undefined) {
    const url = new URL(digestsUrl, globalThis.location?.href);
    if (url.protocol === "https:" || isLoopback(url.hostname)) return ask(url);
    throw new Error("it is not on HTTPS");
  }
  const { hostname, port } = new URL(origin);
  if (!isLoopback(hostname)) return { digests: [] };
  return ask(`http://${hostname}:${port || 443}/.well-known/inphase`).catch(() => ({ digests: [] }));
}

/** @param {string} hostname */
function isLoopback(hostname) {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/**
 * Chromium takes `localhost` to be ::1, and tries nothing else, but a server listens on 127.0.0.1 by default. A pinned
 * certificate is good for any name.
 * @param {string} origin
 */
function withLoopbackAddress(origin) {
  return origin.replace(/^https:\/\/localhost(?=:|$)/, "https://127.0.0.1");
}

/** @param {string} digest */
function digestBytes(digest) {
  if (!/^[0-9a-f]{64}$/i.test(digest)) throw new Error("a digest is not 64 hexadecimal digits");
  return Uint8Array.from(digest.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

/**
 * Holds the thread until the clock has moved on by more than `ms`, and returns by how much it has.
 * @param {number} ms
 */
function spin(ms) {
  const startMs = performance.now();
  let passedMs = 0;
  for (let reads = 0; passedMs <= ms && reads < MAX_CLOCK_READS; reads++) passedMs = performance.now() - startMs;
  return passedMs;
}

export class Link {
  /** @type {(() => void) | undefined} */
  onArrival;
  /** @type {Port | undefined} */
  #port;
  /** @type {object[]} Commands that wait for the carrier to start. */
  #early = [];
  /** @type {Report[]} */
  #datagrams = [];
  /** @type {Report[]} Everything else, in order. */
  #reports = [];
  #credit = { type: "credit", datagrams: 0, bytes: 0 };
  /** The least that any report has seemed to take. It turns the carrier's clock into the page's. */
  #offsetMs = Number.POSITIVE_INFINITY;
  /**
   * A browser rounds its clock, by 0.1 to 17 ms. Shared time rests on no packet seeming to arrive before it did, so each
   * arrival is put later by one step for the carrier's reading and one for the offset.
   */
  #roundingMs = 2 * Math.min(spin(0), spin(0), spin(0));
  #lastArrivalMs = 0;
  /** @type {(value?: unknown) => void} */
  #wake = () => {};
  #ended = new AbortController();
  /** Outlasts a close, which a game may itself make as the page closes. */
  #forgotten = new AbortController();

  /**
   * @param {(port: MessagePort) => void} carry
   * @param {string | undefined} workerSource The module that exports `carry`, if it is to run in a worker.
   * @param {number} leftCode The close code for a page that is closed.
   */
  constructor(carry, workerSource, leftCode) {
    const leave = () => {
      const why = { closeCode: leftCode, reason: "the page was closed" };
      if (!this.#ended.signal.aborted) this.#command({ type: "abort", ...why });
      this.#report({ type: "closed", ...why, timeMs: performance.now() });
      this.#ended.abort();
      this.#forgotten.abort();
      spin(GOODBYE_MS);
    };
    globalThis.addEventListener("pagehide", leave, { signal: this.#forgotten.signal });
    this.#ended.signal.addEventListener("abort", () => setTimeout(() => this.#forgotten.abort(), GOODBYE_MS));

    const carryHere = () => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => this.#receive(data, port1);
      carry(port2);
    };
    if (workerSource === undefined) carryHere();
    else this.#startWorker(workerSource, carryHere);
  }

  /**
   * @param {string} origin
   * @param {string[]} digests
   * @param {string | undefined} digestsUrl
   * @param {Uint8Array} first The start of the stream, as a view of the module's memory.
   */
  async open(origin, digests, digestsUrl, first) {
    const copy = first.slice();
    /** @type {(type: string, reason: string) => void} */
    const fail = (type, reason) => this.#report({ type, reason, timeMs: performance.now() });
    try {
      const found = digests.length > 0 ? { digests } : await discover(origin, digestsUrl, this.#ended.signal);
      if (found.origin_allowed === false) {
        fail("refused", `the server does not allow pages from ${globalThis.origin}`);
      } else if (!this.#ended.signal.aborted) {
        const url = (found.digests.length > 0 ? withLoopbackAddress(origin) : origin) + PATH;
        this.#command({ type: "open", url, digests: found.digests.map(digestBytes), first: copy });
      }
    } catch (error) {
      fail("undiscovered", `the digests could not be read from ${digestsUrl ?? origin}: ${error}`);
    }
  }

  /** The oldest that is unread. Of two that came together the stream's is first: it may announce the datagram's entity. */
  take() {
    const [report, datagram] = [this.#reports[0], this.#datagrams[0]];
    if (report === undefined || (datagram !== undefined && datagram.timeMs < report.timeMs)) {
      return this.#datagrams.shift();
    }
    this.#credit.bytes += report.cost ?? 0;
    if (this.#credit.bytes >= CREDIT_BYTES) this.#sendCredit();
    return this.#reports.shift();
  }

  /**
   * Settles when there is something to take, or after this long.
   * @param {number} ms
   */
  wait(ms) {
    const arrival = new Promise((wake) => {
      this.#wake = wake;
    });
    return this.#reports.length + this.#datagrams.length > 0 ? sleep(0) : Promise.race([arrival, sleep(ms)]);
  }

  /**
   * @param {"datagram" | "stream"} type
   * @param {Uint8Array} bytes A view of the module's memory.
   */
  send(type, bytes) {
    this.#command({ type, bytes: bytes.slice() });
  }

  /**
   * @param {number} roundTripMs
   * @param {number} jitterMs
   * @param {number} lossPercent
   */
  impair(roundTripMs, jitterMs, lossPercent) {
    this.#command({ type: "conditions", conditions: { roundTripMs, jitterMs, lossPercent } });
  }

  /**
   * Ends the session once the server has had time to read what was sent.
   * @param {number} closeCode
   * @param {string} reason
   */
  close(closeCode, reason) {
    this.#command({ type: "close", closeCode, reason });
    this.#ended.abort();
  }

  /**
   * @param {number} closeCode
   * @param {string} reason
   */
  abort(closeCode, reason) {
    this.#command({ type: "abort", closeCode, reason });
    this.#ended.abort();
  }

  /**
   * A page's content security policy may forbid the worker.
   * @param {string} source
   * @param {() => void} otherwise
   */
  #startWorker(source, otherwise) {
    const url = URL.createObjectURL(new Blob([source, "carry(self);"], { type: "text/javascript" }));
    try {
      const worker = new Worker(url, { type: "module", name: "inphase" });
      worker.onmessage = ({ data }) => {
        if (data.type === "started") URL.revokeObjectURL(url);
        this.#receive(data, worker);
      };
      worker.onerror = (event) => {
        if (this.#port !== undefined) return;
        event.preventDefault();
        worker.terminate();
        otherwise();
      };
    } catch {
      otherwise();
    }
  }

  /**
   * @param {Report} report
   * @param {Port} port
   */
  #receive(report, port) {
    this.#offsetMs = Math.min(this.#offsetMs, performance.now() - report.timeMs);
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs, report.timeMs + this.#offsetMs + this.#roundingMs);
    report.timeMs = this.#lastArrivalMs;
    if (report.type === "started") {
      this.#port = port;
      for (const command of this.#early.splice(0)) port.postMessage(command);
    } else {
      this.#report(report);
    }
  }

  /** @param {Report} report */
  #report(report) {
    if (this.#ended.signal.aborted) return;
    if (report.type === "datagram") {
      if (this.#datagrams.push(report) > MAX_DATAGRAMS) this.#datagrams.shift();
      if (++this.#credit.datagrams >= CREDIT_DATAGRAMS) this.#sendCredit();
    } else {
      this.#reports.push(report);
    }
    this.#wake();
    this.onArrival?.();
  }

  #sendCredit() {
    this.#command(this.#credit);
    this.#credit = { type: "credit", datagrams: 0, bytes: 0 };
  }

  /** @param {object} command */
  #command(command) {
    if (this.#port === undefined) this.#early.push(command);
    else this.#port.postMessage(command);
  }
}
