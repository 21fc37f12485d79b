// The engine, as the main thread sees it: `neuma_call` in a worker. docs/c-api.md describes the
// requests and their results.

/**
 * Something that a request names as it would a file. A channel is 32-bit floats.
 * @typedef {{kind: "file", bytes: Blob} | {kind: "samples", channels: Blob[], rate: number}
 *   | {kind: "array", rows: number[][]} | {kind: "output"}} Memory
 * @typedef {{fit: number[], epoch: number[], loss: number[]}} History
 *
 * @typedef {object} Progress
 * @property {string} stage
 * @property {number} done
 * @property {number} total
 * @property {string} detail
 * @property {History} [history] The epochs that have ended since the last report.
 *
 * @typedef {object} Reply
 * @property {any[]} records As `--json` prints them.
 * @property {string[]} failures Of the records, those of inputs that failed, as "FILE: error".
 * @property {string[]} notes
 * @property {History} history Of a training.
 * @property {Float32Array<ArrayBuffer>} values
 * @property {string[]} labels Of a model that was trained, in its order.
 * @property {Blob} score A MIDI file, of music that was made.
 * @property {Record<string, Blob>} files The outputs, by name.
 *
 * @typedef {object} Order What the worker gets.
 * @property {WebAssembly.Module} module
 * @property {Map<string, Blob>} models
 * @property {{command: string, arguments: string[], settings: object}} request
 * @property {Record<string, Memory>} memory
 *
 * @typedef {object} Answer What the worker sends: one of these.
 * @property {Progress} [progress]
 * @property {Reply} [reply]
 * @property {string} [missing] A shipped model that the call needs.
 * @property {string} [error] The call's.
 * @property {string} [crash] The module's, which is then of no more use.
 */

/** The engine will not take this input or request. It can go on with another. */
export class Refusal extends Error {}

/** @type {Memory} */
export const output = { kind: "output" };
/** @param {Blob} bytes @returns {Memory} */
export const file = (bytes) => ({ kind: "file", bytes });

/** @type {WebAssembly.Module | undefined} */
let compiled;
/** The shipped models that were fetched, by name. @type {Map<string, Blob>} */
const models = new Map();

// A worker that starts from a blob is bound by the page's Content-Security-Policy. One that starts
// from a file is not.
const workerUrl = URL.createObjectURL(
  new Blob([`import ${JSON.stringify(new URL("worker.js", import.meta.url))};`], {
    type: "text/javascript",
  }),
);

/** A worker that lives until `signal` aborts. It takes one call at a time. */
export class Engine {
  /**
   * @param {AbortSignal} signal
   * @param {(what: string, bytes: number, total: number) => void} onFetch
   */
  constructor(signal, onFetch) {
    this.signal = signal;
    this.onFetch = onFetch;
    /** @type {Worker | undefined} */
    this.worker = undefined;
    signal.addEventListener("abort", () => this.worker?.terminate());
  }

  /**
   * @param {string[]} words The command and its arguments.
   * @param {object} settings
   * @param {Record<string, Memory>} memory
   * @param {(progress: Progress) => void} onProgress
   * @returns {Promise<Reply>}
   */
  async call([command, ...words], settings, memory, onProgress) {
    const request = { command, arguments: words, settings };
    compiled ??= await WebAssembly.compile(
      await (await this.fetch("neuma.wasm", "the engine")).arrayBuffer(),
    );
    for (;;) {
      onProgress({ stage: "", done: 0, total: 0, detail: "" });
      const order = { module: compiled, models: new Map(models), request, memory };
      const { reply, missing, error, crash } = await this.ask(order, onProgress);
      if (reply) return reply;
      if (error) throw new Refusal(error);
      if (!missing || order.models.has(missing))
        throw new Error(`The engine failed. ${crash ?? `It cannot take the ${missing} model.`}`);
      models.set(
        missing,
        await this.fetch(`models/${missing}.safetensors`, `the ${missing} model`),
      );
    }
  }

  /**
   * @private
   * @param {Order} order @param {(progress: Progress) => void} onProgress
   * @returns {Promise<Answer>}
   */
  ask(order, onProgress) {
    this.signal.throwIfAborted();
    const worker = (this.worker ??= new Worker(workerUrl, { type: "module" }));
    return new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => (data.progress ? onProgress(data.progress) : resolve(data));
      worker.onerror = () =>
        reject(new Error("Could not start the engine. Check the connection, and try again."));
      worker.postMessage(order);
    });
  }

  /**
   * @private
   * @param {string} path @param {string} what
   */
  async fetch(path, what) {
    let why = "the connection failed";
    try {
      this.onFetch(what, 0, 0);
      const response = await fetch(new URL(path, import.meta.url), { signal: this.signal });
      if (response.ok && response.body) {
        // A compressed answer's length is not that of the bytes that arrive here.
        const { headers } = response;
        const total = headers.has("Content-Encoding") ? 0 : Number(headers.get("Content-Length"));
        const reader = response.body.getReader();
        const parts = [];
        for (let bytes = 0, part; (part = (await reader.read()).value); ) {
          parts.push(part);
          this.onFetch(what, (bytes += part.length), total);
        }
        return new Blob(parts);
      }
      why = `the server answered ${response.status}`;
    } catch {
      this.signal.throwIfAborted();
    }
    throw new Error(`Could not fetch ${what} (${path}): ${why}. You can try again.`);
  }
}
