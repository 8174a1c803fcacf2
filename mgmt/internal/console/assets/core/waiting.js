// Waits that end with their page.

/**
 * Resolves after a time, or as soon as signal is aborted or target has the event.
 * @param {number} millis may be Infinity @param {AbortSignal} signal @param {EventTarget} target @param {string} event
 * @returns {Promise<void>}
 */
export function wait(millis, signal, target, event) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const timer = Number.isFinite(millis) ? setTimeout(done, millis) : undefined;
    function done() {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      target.removeEventListener(event, done);
      resolve();
    }
    signal.addEventListener("abort", done);
    target.addEventListener(event, done);
  });
}

/** Resolves to true once the tab can be seen, or to false once signal is aborted. @param {AbortSignal} signal */
export async function watched(signal) {
  while (document.hidden && !signal.aborted) await wait(Infinity, signal, document, "visibilitychange");
  return !signal.aborted;
}
