// The player's choices: how to move, over what link, and how to see others.

import type { LinkConditions } from "inphase";
import type { Mode } from "../schema.ts";
import { element, isGameKey, setText } from "./dom.ts";

const LINKS = {
  clean: { roundTripMs: 0, jitterMs: 0, lossPercent: 0 },
  fair: { roundTripMs: 80, jitterMs: 5, lossPercent: 1 },
  poor: { roundTripMs: 180, jitterMs: 20, lossPercent: 5 },
  awful: { roundTripMs: 350, jitterMs: 50, lossPercent: 10 },
};

const VIEWS = {
  auto: "The present for what is near and has proved predictable, and buffered for the rest.",
  present: "Predicts everything to this instant. Best for vehicles; people on foot overshoot.",
  buffered: "Waits for real states, as most games do. Smooth and exact, but always behind.",
  spectator: "Half a second back or more, so that nothing is ever predicted.",
};

type Group = "mode" | "link" | "view";

export class Settings {
  readonly #ghosts = element("ghosts", HTMLInputElement);

  constructor(listeners: Record<Group, () => void>) {
    for (const [group, listener] of Object.entries(listeners)) {
      // A click on the mode that is already chosen starts it again.
      for (const radio of radios(group)) {
        radio.addEventListener("click", (event) => {
          // After a click with the mouse, the arrow keys go back to steering.
          if (event.detail > 0) radio.blur();
          this.#describe();
          listener();
        });
      }
    }
    this.#ghosts.addEventListener("click", (event) => event.detail > 0 && this.#ghosts.blur());
    addEventListener("keydown", (event) => {
      if (isGameKey(event) && !event.repeat) this.#shortcut(event.code)?.click();
    });
    const sheets = document.querySelectorAll<HTMLElement>("nav button");
    for (const button of sheets) {
      button.addEventListener("click", () => {
        const { dataset } = document.body;
        dataset.sheet = dataset.sheet === button.dataset.sheet ? "" : button.dataset.sheet;
        for (const each of sheets) each.ariaExpanded = String(each.dataset.sheet === dataset.sheet);
      });
    }
    this.#describe();
  }

  get mode(): Mode {
    return chosen("mode") as Mode;
  }

  get link(): Required<LinkConditions> {
    return LINKS[chosen("link") as keyof typeof LINKS];
  }

  get view(): keyof typeof VIEWS {
    return chosen("view") as keyof typeof VIEWS;
  }

  get showsGhosts(): boolean {
    return this.#ghosts.checked;
  }

  #shortcut(code: string): HTMLInputElement | undefined {
    const [walk, drive, fly] = radios("mode");
    const shortcuts: Record<string, HTMLInputElement> = {
      Digit1: walk,
      Digit2: drive,
      Digit3: fly,
      KeyR: after("mode", 0),
      KeyL: after("link", 1),
      KeyV: after("view", 1),
      KeyG: this.#ghosts,
    };
    return shortcuts[code];
  }

  #describe(): void {
    const { roundTripMs, jitterMs, lossPercent } = this.link;
    const added = `Adds ${roundTripMs} ms, ±${jitterMs} ms of jitter and ${lossPercent}% loss.`;
    setText("link-note", roundTripMs > 0 ? added : "Adds nothing to your real link.");
    setText("view-note", VIEWS[this.view]);
    document.body.dataset.mode = this.mode;
  }
}

function radios(group: string): HTMLInputElement[] {
  return [...element(group).querySelectorAll("input")];
}

/** The choice that is this many places on from the present one. */
function after(group: Group, places: number): HTMLInputElement {
  const choices = radios(group);
  return choices[(choices.findIndex((radio) => radio.checked) + places) % choices.length];
}

function chosen(group: Group): string {
  return after(group, 0).value;
}
