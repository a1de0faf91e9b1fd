// Finding the page's elements, and the notice that covers them.

export function element<T extends Element = HTMLElement>(id: string, type?: new () => T): T {
  const found: Element | null = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id} of the right type`);
  return found as T;
}

export function showNotice(title: string, text: string): void {
  setText("notice-title", title);
  setText("notice-text", text);
  element("notice").hidden = false;
}

export function hideNotice(): void {
  element("notice").hidden = true;
}

export function setText(id: string, text: string): void {
  const target = element(id);
  if (target.textContent !== text) target.textContent = text;
}

/** Whether a key is the game's, and not a text field's or one of the browser's shortcuts. */
export function isGameKey({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  return !(target instanceof HTMLInputElement && target.type === "text") && !ctrlKey && !metaKey && !altKey;
}
