// Something that a page keeps asking the broker for.
import { asApiError } from "./api.js";
import { wait, watched } from "./waiting.js";

/** Figures that are asked for often must soon be known as stale. What is asked for seldom may search a deep queue. @param {number} everyMillis */
const patienceMillis = (everyMillis) => (everyMillis < 5000 ? 10_000 : 120_000);
const retryMillis = 2000;
/** The pause is at least this many times as long as the answer took, so a costly question is put seldom. */
const restFactor = 4;

/** @template T */
export class Resource {
  /** The latest answer. It is kept, as stale, while the broker is away. @type {T | undefined} */
  data;
  /** @type {import("./api.js").ApiError | undefined} */
  error;
  /** When data came. */
  time = 0;
  #wake = new EventTarget();
  #wanted = false;

  get settled() {
    return this.data !== undefined || this.error !== undefined;
  }

  /** Asks again at once, also if an answer is on its way: that may be from before a change. */
  refresh() {
    this.#wanted = true;
    this.#wake.dispatchEvent(new Event("wake"));
  }

  /**
   * Loads until signal is aborted, but never in a hidden tab.
   * @param {(signal: AbortSignal) => Promise<T>} load @param {number} everyMillis Infinity for once
   * @param {AbortSignal} signal @param {() => void} changed
   */
  async run(load, everyMillis, signal, changed) {
    while (await watched(signal)) {
      const began = performance.now();
      this.#wanted = false;
      try {
        this.data = await load(AbortSignal.any([signal, AbortSignal.timeout(patienceMillis(everyMillis))]));
        this.error = undefined;
        this.time = Date.now();
      } catch (error) {
        this.error = asApiError(error);
        if (!this.error.passing) this.data = undefined;
      }
      changed();
      const pause = this.error?.passing ? retryMillis : Math.max(everyMillis, restFactor * (performance.now() - began));
      if (!this.#wanted) await wait(pause, signal, this.#wake, "wake");
    }
  }
}
