// Keys, a thumb stick and drags, as one stick and two buttons.

import { MathUtils, Vector2 } from "three";
import { element, isGameKey } from "../ui/dom.ts";

export class Controls {
  readonly #keys = new Set<string>();
  readonly #thumb = new Vector2();
  readonly #drag = new Vector2();
  #isActionTouched = false;
  #wasActionPressed = false;

  constructor(canvas: HTMLElement) {
    addEventListener("keydown", (event) => {
      if (!isGameKey(event)) return;
      this.#keys.add(event.code);
      this.#wasActionPressed ||= event.code === "Space";
    });
    addEventListener("keyup", (event) => this.#keys.delete(event.code));
    addEventListener("blur", () => this.#keys.clear());

    let last: PointerEvent | undefined;
    track(canvas, (event) => {
      if (event && last) this.#drag.add({ x: event.clientX - last.clientX, y: event.clientY - last.clientY });
      last = event;
    });
    track(element("action"), (event) => {
      this.#isActionTouched = event !== undefined;
      this.#wasActionPressed ||= this.#isActionTouched;
    });
    const stick = element("stick");
    track(stick, (event) => {
      const { left, top, width } = stick.getBoundingClientRect();
      const [middle, reach] = [width / 2, width / 3];
      if (event) this.#thumb.set(event.clientX - left - middle, top + middle - event.clientY);
      this.#thumb.multiplyScalar(event ? 1 / reach : 0).clampLength(0, 1);
      (stick.firstElementChild as HTMLElement).style.translate =
        `${this.#thumb.x * reach}px ${-this.#thumb.y * reach}px`;
    });
  }

  /** From -1 to 1. */
  get right(): number {
    return MathUtils.clamp(this.#thumb.x + this.#held("KeyD", "ArrowRight") - this.#held("KeyA", "ArrowLeft"), -1, 1);
  }

  get forward(): number {
    return MathUtils.clamp(this.#thumb.y + this.#held("KeyW", "ArrowUp") - this.#held("KeyS", "ArrowDown"), -1, 1);
  }

  get isSprinting(): boolean {
    return this.#held("ShiftLeft", "ShiftRight") > 0;
  }

  /** Also true once for a tap that fell between two frames. */
  takeAction(): boolean {
    const isDown = this.#wasActionPressed || this.#isActionTouched || this.#keys.has("Space");
    this.#wasActionPressed = false;
    return isDown;
  }

  /** In pixels, since the last call. */
  takeDrag(): Vector2 {
    const drag = this.#drag.clone();
    this.#drag.set(0, 0);
    return drag;
  }

  #held(...codes: string[]): number {
    return Number(codes.some((code) => this.#keys.has(code)));
  }
}

/** Follows one finger or the mouse from its press on `target`, and calls with nothing when it lets go. */
function track(target: HTMLElement, listener: (event?: PointerEvent) => void): void {
  let pointer: number | undefined;
  target.addEventListener("pointerdown", (event) => {
    if (pointer !== undefined) return;
    pointer = event.pointerId;
    target.setPointerCapture(pointer);
    listener(event);
  });
  target.addEventListener("pointermove", (event) => event.pointerId === pointer && listener(event));
  target.addEventListener("lostpointercapture", (event) => {
    if (event.pointerId !== pointer) return;
    pointer = undefined;
    listener();
  });
}
