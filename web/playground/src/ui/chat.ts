// The player's name, and the conversation. What others write reaches the page only as text nodes.

import { element, isGameKey } from "./dom.ts";

const MAX_LINES = 8;

export class Chat {
  readonly #name = element("name", HTMLInputElement);

  constructor(listeners: { say(line: string): void; rename(name: string): void }) {
    const line = element("line", HTMLInputElement);
    const leave = () => (document.activeElement as HTMLElement | null)?.blur();
    this.#name.addEventListener("change", () => listeners.rename(this.name));
    element("say").addEventListener("submit", (event) => {
      event.preventDefault();
      leave();
      if (line.value.trim() !== "") listeners.say(line.value);
      line.value = "";
    });
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") leave();
      if (event.key === "Enter" && isGameKey(event) && !(event.target instanceof HTMLButtonElement)) {
        event.preventDefault();
        line.focus();
      }
    });
  }

  get name(): string {
    return this.#name.value;
  }

  /** The server's own notices have no name. */
  show(name: string, line: string): void {
    const [list, item, speaker] = [element("lines"), document.createElement("li"), document.createElement("bdi")];
    speaker.textContent = name;
    item.className = "line";
    item.append(name === "" ? "" : speaker, line);
    list.append(item);
    if (list.children.length > MAX_LINES) list.firstElementChild?.remove();
  }
}
