// Runs one WebTransport session, and knows nothing of what its bytes mean.
//
// It is normally the whole of a worker, whose thread is free to read each packet as it comes and note the time. On the
// page's thread a packet would wait for the frame to end, and that would look like a slow link.

/** Past this many that the page has not taken, datagrams are dropped. */
const MAX_UNREAD_DATAGRAMS = 1024;
/** Past this the stream is left unread, so the server waits and nothing is lost. */
const MAX_UNREAD_BYTES = 1 << 20;
/** More than the core lets wait, all of which it hands over as it leaves. */
const MAX_UNSENT_BYTES = 16 << 20;
/** Of datagrams that the browser has yet to send. Any more would be stale. */
const MAX_UNSENT_DATAGRAMS = 256;
/** How long the server gets to read the reason for closing, and how long the messages before it get to leave. */
const LINGER_MS = 2000;
const BACKLOG_LINGER_MS = 10_000;

/**
 * @typedef {{ roundTripMs: number, jitterMs: number, lossPercent: number }} Conditions
 * @typedef {{ type: "open", url: string, digests: Uint8Array<ArrayBuffer>[] }
 *   | { type: "datagram" | "stream", bytes: Uint8Array }
 *   | { type: "credit", datagrams: number, bytes: number }
 *   | { type: "conditions", conditions: Conditions }
 *   | { type: "close" | "abort", closeCode: number, reason: string }} Command
 */

const ignore = () => {};
const sleep = (/** @type {number} */ ms) => new Promise((wake) => setTimeout(wake, ms));

/** One direction of a link that is made worse on purpose. */
class Impairment {
  /** @type {Conditions} */
  conditions = { roundTripMs: 0, jitterMs: 0, lossPercent: 0 };
  #last = Promise.resolve();
  #waiting = 0;

  /** @param {() => void} deliver */
  datagram(deliver) {
    const { roundTripMs, jitterMs, lossPercent } = this.conditions;
    if (Math.random() * 100 < lossPercent) return;
    const delayMs = roundTripMs / 2 + jitterMs * (2 * Math.random() - 1);
    if (delayMs > 0) setTimeout(deliver, delayMs);
    else deliver();
  }

  /** @param {() => void} deliver */
  inOrder(deliver) {
    const delayMs = this.conditions.roundTripMs / 2;
    if (delayMs === 0 && this.#waiting === 0) return deliver();
    this.#waiting++;
    this.#last = Promise.all([this.#last, sleep(delayMs)]).then(() => {
      this.#waiting--;
      deliver();
    });
  }
}

class Carrier {
  #port;
  #up = new Impairment();
  #down = new Impairment();
  /** @type {WebTransport | undefined} */
  #transport;
  /** @type {WritableStreamDefaultWriter | undefined} */
  #datagrams;
  /** @type {WritableStreamDefaultWriter | undefined} */
  #stream;
  #written = Promise.resolve();
  #unsentBytes = 0;
  #unreadDatagrams = 0;
  #unreadBytes = 0;
  #resumeReading = ignore;
  #hasEnded = false;

  /** @param {MessagePort} port */
  constructor(port) {
    this.#port = port;
    port.onmessage = ({ data }) => this.#handle(data);
    this.#post({ type: "started" });
  }

  /** @param {Command} command */
  #handle(command) {
    switch (command.type) {
      case "open":
        this.#run(command.url, command.digests);
        break;
      case "datagram":
        this.#up.datagram(() => this.#writeDatagram(command.bytes));
        break;
      case "stream":
        this.#up.inOrder(() => this.#writeStream(command.bytes));
        break;
      case "credit":
        this.#unreadDatagrams -= command.datagrams;
        this.#unreadBytes -= command.bytes;
        this.#resumeReading();
        break;
      case "conditions":
        this.#up.conditions = this.#down.conditions = command.conditions;
        break;
      case "close":
        this.#up.inOrder(async () => {
          await Promise.race([this.#written, sleep(BACKLOG_LINGER_MS)]);
          await sleep(LINGER_MS);
          this.#abort(command);
        });
        break;
      case "abort":
        this.#abort(command);
        break;
    }
  }

  /**
   * @param {string} url
   * @param {Uint8Array<ArrayBuffer>[]} digests
   */
  async #run(url, digests) {
    try {
      const hashes = digests.map((value) => ({ algorithm: "sha-256", value }));
      const pinned = hashes.length > 0 ? { serverCertificateHashes: hashes } : {};
      const transport = new WebTransport(url, { congestionControl: "low-latency", ...pinned });
      this.#transport = transport;
      // Both streams fail as the session ends, and `closed` says why.
      this.#open(transport).catch(ignore);
      const { closeCode = 0, reason = "" } = await transport.closed;
      this.#end({ type: "closed", closeCode, reason });
    } catch (error) {
      this.#end({ type: "failed", reason: String(error instanceof Error ? error.message : error) });
    }
  }

  /** @param {WebTransport} transport */
  async #open(transport) {
    await transport.ready;
    /** @type {WebTransportDatagramDuplexStream & { createWritable?(): WritableStream }} */
    const datagrams = transport.datagrams;
    // By default a browser keeps only the newest, and a tick's datagrams come together.
    const limit =
      "incomingMaxBufferedDatagrams" in datagrams ? "incomingMaxBufferedDatagrams" : "incomingHighWaterMark";
    Reflect.set(datagrams, limit, MAX_UNREAD_DATAGRAMS);
    // Safari has only the method, and Chromium only the field.
    this.#datagrams = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    this.#stream = (await transport.createUnidirectionalStream()).getWriter();
    this.#post({ type: "opened" });
    await Promise.all([this.#readDatagrams(datagrams.readable), this.#readStream(transport)]);
  }

  /** @param {ReadableStream<Uint8Array>} datagrams */
  async #readDatagrams(datagrams) {
    for (const reader = datagrams.getReader(); ; ) {
      const { value: bytes } = await reader.read();
      if (bytes === undefined) return;
      if (this.#unreadDatagrams >= MAX_UNREAD_DATAGRAMS) continue;
      this.#down.datagram(() => {
        this.#unreadDatagrams++;
        this.#post({ type: "datagram", bytes });
      });
    }
  }

  /** @param {WebTransport} transport */
  async #readStream(transport) {
    const { value: stream } = await transport.incomingUnidirectionalStreams.getReader().read();
    for (const reader = stream.getReader(); ; ) {
      const { value } = await reader.read();
      if (value === undefined) return;
      // A message takes the whole of a view's buffer with it.
      const bytes = value.slice();
      // So that many short pieces fill the page's queue too.
      const cost = bytes.length + 64;
      this.#unreadBytes += cost;
      this.#down.inOrder(() => this.#post({ type: "stream", bytes, cost }));
      while (this.#unreadBytes > MAX_UNREAD_BYTES) {
        await new Promise((resume) => {
          this.#resumeReading = () => resume(undefined);
        });
      }
    }
  }

  /** @param {Uint8Array} bytes */
  #writeDatagram(bytes) {
    if ((this.#datagrams?.desiredSize ?? 0) > -MAX_UNSENT_DATAGRAMS) this.#datagrams?.write(bytes).catch(ignore);
  }

  /** @param {Uint8Array} bytes */
  #writeStream(bytes) {
    const { length } = bytes;
    this.#unsentBytes += length;
    if (this.#unsentBytes > MAX_UNSENT_BYTES) {
      const reason = "messages were sent faster than they were read";
      this.#post({ type: "failed", reason });
      this.#abort({ closeCode: 0, reason });
    } else if (this.#stream) {
      this.#written = this.#stream.write(bytes).then(() => {
        this.#unsentBytes -= length;
      }, ignore);
    }
  }

  /** @param {{ closeCode: number, reason: string }} why */
  #abort({ closeCode, reason }) {
    if (this.#hasEnded) return;
    if (this.#transport) this.#transport.close({ closeCode, reason });
    else this.#end({ type: "closed", closeCode, reason });
  }

  /** @param {object} report */
  #end(report) {
    this.#hasEnded = true;
    this.#down.inOrder(() => {
      this.#post(report);
      // This ends a worker, so the session's last packet gets time to leave first.
      setTimeout(() => this.#port.close(), LINGER_MS);
    });
  }

  /** @param {object} report */
  #post(report) {
    this.#port.postMessage({ ...report, timeMs: performance.now() });
  }
}

/**
 * Obeys the commands that come on `port`, which may be a worker's global scope, until the session is over.
 * @param {MessagePort} port
 */
export function carry(port) {
  if (!("WebTransport" in globalThis)) throw new Error("there is no WebTransport here");
  new Carrier(port);
}
