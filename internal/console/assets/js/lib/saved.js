// The browser's storage. A browser may forbid it, and then values last until the page is reloaded.

/** One string, kept in "localStorage" (for good) or in "sessionStorage" (for this tab). It is null if unset. */
export class Saved {
  #area;
  #name;
  #value = null;

  constructor(area, name) {
    this.#area = area;
    this.#name = `tenure.${name}`;
    this.#use((storage) => (this.#value = storage.getItem(this.#name)));
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    this.#value = value;
    this.#use((storage) => (value === null ? storage.removeItem(this.#name) : storage.setItem(this.#name, value)));
  }

  #use(action) {
    try {
      action(window[this.#area]);
    } catch {
      // Storage is forbidden or full.
    }
  }
}
