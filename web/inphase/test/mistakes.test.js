// The mistakes of a first hour in plain JavaScript, where no type checker catches them.

import assert from "node:assert/strict";
import { joined } from "./harness.js";

joined("a mistake is an error that names it, and the session goes on", {}, async ({ page, host }) => {
  const outcomes = await page.evaluate(async (url) => {
    const { message, property, types } = inphase;
    const mine = client.spawn("drone");
    const position = [0, 0, 0];
    const connect = (schema, options) => () => inphase.connect(url, schema, options);
    const withDrone = (drone) => connect({ name: "web tests", kinds: { drone } });
    const mistakes = [
      // Connecting
      [() => inphase.connect("ws://127.0.0.1:1", schema), /^InvalidAddress: .*https:\/\/HOST:PORT/],
      [() => inphase.connect(schema, url), /^WrongType: .*URL, and then the schema/],
      [() => inphase.connect(url), /^WrongType: expected a schema/],
      [connect(schema, { tokn: "x" }), /^InvalidConfig: .*tokn/],
      [connect(schema, { digests: ["abc"] }), /^InvalidAddress: .*64 hexadecimal/],
      [connect(schema, { digests: ["0".repeat(64)] }), /^(ConnectionLost|TimedOut): /],
      [connect(schema, { digestsUrl: "/missing.json" }), /^ConnectionLost: the digests could not be read .*404/],
      // The schema
      [connect({ name: "another game", kinds: { drone: {} } }), /^WrongSchema: .*another game/],
      [
        connect({ name: "web tests", kinds: ["drone"] }),
        /^InvalidConfig: schema: kinds: expected an object, not an array/,
      ],
      [withDrone({ claimble: true }), /^InvalidConfig: .*claimble/],
      [withDrone({ signals: ["unit"] }), /^InvalidConfig: .*drone: signals: expected an object/],
      [withDrone({ properties: ["name"] }), /^InvalidConfig: .*properties: .*property\(\) returned, not "name"/],
      [withDrone({ model: movement.car }), /^InvalidConfig: .*model: .*car\(\).*not a function/],
      [withDrone({ model: movement.character({ radiusM: -1 }) }), /^InvalidConfig: .*radiusM/],
      [() => property("score", types.number), /^WrongType: expected a type, such as types\.f64/],
      [() => message("goal", { side: types.u8 }), /^WrongType: .*types\.struct/],
      [() => types.struct({ side: Number }), /^WrongType: expected a type/],
      // Motion
      [() => client.spawn("my_dron"), /^UnknownKind: .*"my_dron"/],
      [() => client.spawn({ position }), /^WrongType: .*name of a kind/],
      [() => mine.publish({}), /^InvalidMotion: .*position/],
      [() => mine.publish({ position: [0, Number.NaN, 0] }), /^InvalidMotion: .*position/],
      [() => mine.publish({ position: { x: 1, y: 2 } }), /^InvalidMotion: .*position .*give z as 0/],
      [() => mine.publish({ position, velocity: [1, 2] }), /^InvalidMotion: .*velocity .*give z as 0/],
      [() => mine.publish({ position, rotation: 1 }), /^InvalidMotion: .*no rotation, but a quaternion/],
      [() => mine.publish({ position, quaternion: 1 }), /^InvalidMotion: .*quaternion needs x, y, z and w/],
      [() => mine.publish({ position, quaternion: [0, 1, 0] }), /^InvalidMotion: the motion's quaternion/],
      [() => native.publish({ position }), /^NotAuthority: .*from its gain event/],
      [() => mine.handOver(undefined), /^WrongType: .*controllerId/],
      [() => mine.handOver(native), /^WrongType: .*controllerId/],
      [() => mine.setView("presnt"), /^WrongType: .*presnt/],
      // State and messages
      [() => mine.setSignal("throttle", 2), /^SignalOutOfRange: /],
      [() => mine.set(CARGO, [65536]), /^WrongType: .*0 to 65535, not 65536/],
      [() => mine.set(HEALTH, 1), /^NotWriter: .*\{ writer: "authority" \}/],
      [() => mine.set(property("fuel", types.u8), 1), /^UnknownProperty: .*"fuel"/],
      [() => mine.set("name", "Fury"), /^WrongType: .*property\(\) returned/],
      [() => mine.get("name"), /^WrongType: .*property\(\) returned/],
      [() => client.send(message("shout", types.unit), null), /^UnknownMessage: .*"shout"/],
      [() => client.send("chat", "hello"), /^WrongType: .*message\(\) returned/],
      [() => client.send(CHAT, "hello", 3), /^WrongType: .*\{ client: id \}.*not 3/],
      [() => client.send(SAMPLE, {}), /^WrongType: unsigned: expected an array of 4/],
      // Listeners and frames
      [() => client.onMessage("chat", () => {}), /^WrongType: .*message\(\) returned/],
      [() => client.on("authorityGained", () => {}), /^UnknownEvent: .*"authorityGained", only .*gain/],
      [() => client.on("appear"), /^WrongType: expected a function/],
      [() => client.update(Date.now()), /^InvalidConfig: .*performance\.now/],
      [() => client.update(0), /^no error$/],
      [() => Array.from({ length: 20 }, () => client.update(1 / 60)), /^InvalidConfig: .*since the last frame/],
      [() => client.simulateLink({ lossPercent: 101 }), /^InvalidConfig: .*100 percent/],
    ];
    const outcomes = [[`${Reflect.set(mine, "position", position)}`, "false"]];
    for (const [call, expected] of mistakes) outcomes.push([await failure(call), expected.source]);
    await until(() => mine.isOwned && nativeErrorM() < 0.02);
    return outcomes;
  }, host.url);
  assert.deepEqual(
    outcomes.filter(([outcome, expected]) => !new RegExp(expected).test(outcome)),
    [],
  );
});
