// Mistakes that the package's types must catch. It is checked with the README's examples, and never run.

import { type Client, type Entity, message, property, types } from "inphase";
import { aircraft, car } from "inphase/movement";

export function mistakes(client: Client, entity: Entity): number | undefined {
  const health = property("health", types.u8);
  const order = message("order", types.struct({ item: types.string, team: types.enumeration("Red", "Blue") }));
  client.send(order, { item: "fuel", team: "Red" });
  // @ts-expect-error
  client.send(order, { item: "fuel", team: "Green" });
  // @ts-expect-error
  entity.set(health, "full");
  // @ts-expect-error
  entity.setInput(car(), { pitch: 1 });
  // @ts-expect-error
  client.on("apear", () => {});
  // @ts-expect-error
  entity.position.x = 1;
  return entity.get(health) ?? entity.state(aircraft()).airspeedMps;
}
