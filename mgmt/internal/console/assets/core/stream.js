// Follows server-sent events. EventSource could not send the token.
import { ApiError, asApiError, parseExactly } from "./api.js";
import { wait, watched } from "./waiting.js";

const retryMillis = 2000;

/** @template T */
export class Stream {
  open = false;
  /** @type {ApiError | undefined} */
  error;

  /**
   * Lets go while the tab is hidden, and connects again unless it was refused.
   * @param {View} view @param {string} route @param {Query} query
   * @param {{opened: () => void, received: (data: T) => void}} listener
   */
  async run(view, route, query, listener) {
    while (await watched(view.signal)) {
      const attempt = new AbortController(), signal = AbortSignal.any([view.signal, attempt.signal]);
      document.addEventListener("visibilitychange", () => attempt.abort(), { signal });
      try {
        const response = await view.api.open("GET", route, { query, signal });
        this.open = true;
        this.error = undefined;
        listener.opened();
        view.redraw();
        for await (const data of eventsOf(response)) {
          listener.received(parseExactly(data));
          view.redraw(250);
        }
      } catch (error) {
        if (!signal.aborted) this.error = asApiError(error);
      }
      attempt.abort();
      this.open = false;
      view.redraw();
      if (this.error && !this.error.passing) return;
      await wait(retryMillis, view.signal, document, "visibilitychange");
    }
  }
}

/** Yields each event's data, which the broker writes on one line. @param {Response} response */
async function* eventsOf(response) {
  if (!response.body) throw new ApiError(0, "the stream is empty");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data:")) yield line.slice("data:".length);
    }
  }
}
