// Stays connected: joins, waits for the session to end, and joins again.

import { type Client, connect, InphaseError } from "inphase";
import { type Island, levelOf } from "./island.ts";
import { schema } from "./schema.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 4000;

export interface Session {
  readonly player: Client;
  /** A second client with no added delay, which shows everything in the present. The ghosts are what it sees. */
  readonly witness: Client;
  readonly island: Island;
}

export interface SessionListener {
  name(): string;
  joined(session: Session): void;
  lost(reason: string): void;
}

export async function stayConnected(listener: SessionListener): Promise<never> {
  for (let retryMs = FIRST_RETRY_MS; ; retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS)) {
    const clients: Client[] = [];
    try {
      // A server that has been restarted has another port.
      const response = await fetch("world.json");
      if (!response.ok) throw new Error(`the page's own server answered ${response.status}`);
      const { url, island }: { url: string; island: Island } = await response.json();
      const level = levelOf(island);
      clients.push(await connect(url, schema("auto"), { level, greeting: listener.name() }));
      clients.push(await connect(url, schema("present"), { level }));
      const ended = new Promise<InphaseError>((resolve) => {
        for (const client of clients) client.on("disconnect", resolve);
      });
      listener.joined({ player: clients[0], witness: clients[1], island });
      retryMs = FIRST_RETRY_MS;
      listener.lost((await ended).message);
    } catch (error) {
      // That is how `fetch` says that nothing is listening.
      listener.lost(error instanceof TypeError ? "nothing answers at this address" : describe(error));
    }
    await Promise.all(clients.map((client) => client.close()));
    await new Promise((wake) => setTimeout(wake, retryMs));
  }
}

function describe(error: unknown): string {
  return error instanceof InphaseError ? error.message : String(error);
}
