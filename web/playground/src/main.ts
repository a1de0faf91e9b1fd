// Joins the page's parts, and runs a frame: input, update, draw.

import { type Entity, isSupported } from "inphase";
import { Controls } from "./play/controls.ts";
import { Player } from "./play/player.ts";
import { Stage } from "./scene/stage.ts";
import { HIDDEN, PLAY, RENAME, SAID, SAY } from "./schema.ts";
import { type Session, stayConnected } from "./session.ts";
import { Chat } from "./ui/chat.ts";
import { element, hideNotice, showNotice } from "./ui/dom.ts";
import { Figures } from "./ui/figures.ts";
import { Settings } from "./ui/settings.ts";

/** After a stall, the camera and the wheels carry on from where they were. */
const LONGEST_FRAME_S = 0.25;

function run(stage: Stage): void {
  let session: Session | undefined;
  let hasJoined = false;
  const controls = new Controls(stage.canvas);
  const player = new Player(controls, stage.camera);
  const figures = new Figures();
  const applyView = (entity: Entity) => entity.isControlled || entity.setView(settings.view);
  const settings = new Settings({
    mode: () => session?.player.send(PLAY, settings.mode),
    link: () => session?.player.simulateLink(settings.link),
    view: () => session?.player.entities.forEach(applyView),
  });
  const chat = new Chat({
    say: (line) => session?.player.send(SAY, line),
    rename: (name) => session?.player.send(RENAME, name),
  });
  const sayIfHidden = () => session?.player.send(HIDDEN, document.hidden);
  document.addEventListener("visibilitychange", sayIfHidden);

  stayConnected({
    name: () => chat.name,
    joined(joined) {
      session = joined;
      if (!hasJoined)
        chat.show("", "Make the link worse, and compare the views: ghosts show where everyone really is.");
      hasJoined = true;
      joined.player.on("appear", applyView);
      joined.player.onMessage(SAID, ([name, line], from) => from === undefined && chat.show(name, line));
      joined.player.simulateLink(settings.link);
      joined.player.send(PLAY, settings.mode);
      sayIfHidden();
      stage.setIsland(joined.island);
      figures.reset();
      hideNotice();
    },
    lost(reason) {
      // Once it has gone, each failed attempt would only say so again at greater length.
      if (hasJoined && session === undefined) return;
      session = undefined;
      const title = hasJoined ? "The server has gone" : "The server cannot be reached";
      showNotice(title, `This page keeps trying, and joins as soon as it can.\n\nReason: ${reason}`);
    },
  });

  let lastMs = performance.now();
  requestAnimationFrame(function frame(timeMs) {
    requestAnimationFrame(frame);
    const frameS = Math.min(Math.max(timeMs - lastMs, 0) / 1000, LONGEST_FRAME_S);
    lastMs = timeMs;
    if (session === undefined) return stage.drawIfResized();
    const { player: client, witness } = session;
    player.giveInput(client, frameS);
    client.update(timeMs);
    witness.update(timeMs);
    if (!client.isConnected || !witness.isConnected) return;
    client.flush();
    const own = client.entities.find((entity) => entity.isControlled);
    stage.camera.turn(controls.takeDrag());
    stage.draw(session, own, settings.showsGhosts, frameS);
    figures.update(session, own, player.status, timeMs);
  });
}

function start(): void {
  if (!isSupported()) {
    const advice = isSecureContext
      ? "The playground needs it to reach its server. Try a current Chrome, Edge or Firefox."
      : "Browsers offer it only to pages on HTTPS or on this machine. Open the address that the playground printed.";
    showNotice("This browser has no WebTransport", advice);
    return;
  }
  let stage: Stage;
  try {
    stage = new Stage(element("world", HTMLCanvasElement));
  } catch {
    showNotice("This browser cannot draw in 3D", "The playground needs WebGL 2. Try turning on graphics acceleration.");
    return;
  }
  showNotice("Connecting…", "");
  run(stage);
}

start();
