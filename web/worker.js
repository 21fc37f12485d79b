// Runs `neuma_call` off the main thread: copies its inputs into the module's memory, and its result
// out. Every field of the structs in api/neuma.h is one word of 4 bytes here.
import createNeuma from "./neuma.js";

/** @import {Neuma} from "./neuma.js" */
/** @import {Memory, Order, Answer, Reply} from "./engine.js" */

const kinds = { file: 0, array: 1, samples: 2, output: 4 };
const noMemory = 5;
const tooBig = "This needs more memory than the browser gives a page.";

/** @type {Neuma} */
let neuma;
let listener = 0;
/** The names of the shipped models that the module holds. */
const held = new Set();
/** What the present call has allocated. @type {number[]} */
const borrowed = [];

/** @param {Answer} message @param {Transferable[]} transfer */
const answer = (message, transfer = []) => postMessage(message, { transfer });

// The memory may grow in any call, which ends all earlier views of it.
/** @param {number} at @param {number} count */
const wordsAt = (at, count) => [...new Uint32Array(neuma.HEAPU8.buffer, at, count)];
/** @param {number} at @param {number} size */
const bytesAt = (at, size) => neuma.HEAPU8.subarray(at, at + size);

/** @param {number} size */
function allocate(size) {
  const at = neuma._malloc(Math.max(size, 1));
  if (!at) throw new Error(tooBig);
  return at;
}

/** @param {number} size */
function borrow(size) {
  const at = allocate(size);
  borrowed.push(at);
  return at;
}

/** @param {ArrayBuffer} buffer */
function put(buffer, place = borrow) {
  const at = place(buffer.byteLength);
  neuma.HEAPU8.set(new Uint8Array(buffer), at);
  return at;
}

/** @param {string} text */
const putText = (text) => put(new TextEncoder().encode(`${text}\0`).buffer);
/** @param {number[]} words */
const putWords = (words) => put(new Uint32Array(words).buffer);

/** Interleaves the channels. @param {Blob[]} channels */
async function putSamples(channels) {
  const size = channels.length * channels[0].size;
  const at = borrow(size);
  const frames = new Float32Array(neuma.HEAPU8.buffer, at, size / 4);
  for (const [c, channel] of channels.entries()) {
    const x = new Float32Array(await channel.arrayBuffer());
    for (let n = 0; n < x.length; ++n) frames[n * channels.length + c] = x[n];
  }
  return [at, size];
}

/** The nine words of a `neuma_memory`. @param {string} name @param {Memory} memory */
async function lend(name, memory) {
  const words = [kinds[memory.kind], putText(name)];
  if (memory.kind === "file") {
    words.push(put(await memory.bytes.arrayBuffer()), memory.bytes.size);
  } else if (memory.kind === "samples") {
    words.push(...(await putSamples(memory.channels)), memory.rate, memory.channels.length);
  } else if (memory.kind === "array") {
    const { buffer } = new Float32Array(memory.rows.flat());
    const shape = putWords([memory.rows.length, memory.rows[0].length]);
    words.push(put(buffer), buffer.byteLength, 0, 0, putText("<f4"), shape, 2);
  }
  return Array.from({ length: 9 }, (_, i) => words[i] ?? 0);
}

/** @param {number} progress A `neuma_progress`. */
function tell(progress) {
  const [, stage, done, total, detail, history] = wordsAt(progress, 6);
  if (total > 0) {
    answer({
      progress: {
        stage: neuma.UTF8ToString(stage),
        done,
        total,
        detail: neuma.UTF8ToString(detail),
        history: history ? JSON.parse(neuma.UTF8ToString(history)) : undefined,
      },
    });
  }
  return 0;
}

/** @param {number} result A `neuma_result`. @param {Order["memory"]} memory @returns {Reply} */
function replyOf(result, memory) {
  const [text, values, model, score] = wordsAt(result, 4);
  const json = JSON.parse(neuma.UTF8ToString(text));
  const size = borrow(4);
  const blobAt = (/** @type {number} */ at) => new Blob([bytesAt(at, wordsAt(size, 1)[0])]);

  /** @type {number[]} */
  const shape = json.values?.shape ?? [0];
  /** @type {{file?: string, error?: string}[]} */
  const records = json.records;
  /** @type {Reply} */
  const reply = {
    records,
    failures: records.filter(({ error }) => error).map(({ file, error }) => `${file}: ${error}`),
    notes: json.notes ?? [],
    history: json.history,
    values: new Float32Array(bytesAt(values, 4 * shape.reduce((a, b) => a * b)).slice().buffer),
    labels: [],
    score: score ? blobAt(neuma._neuma_score_bytes(score, size)) : new Blob(),
    files: {},
  };
  for (let label; model && (label = neuma._neuma_label(model, reply.labels.length)); )
    reply.labels.push(neuma.UTF8ToString(label));
  for (const [name, { kind }] of Object.entries(memory)) {
    if (kind === "output")
      reply.files[name] = blobAt(neuma._neuma_result_file(result, putText(name), size));
  }
  return reply;
}

/** @param {Order} order */
async function prepare({ module, models }) {
  neuma ??= await new Promise((resolve, reject) => {
    createNeuma({
      instantiateWasm: (imports, receive) =>
        WebAssembly.instantiate(module, imports).then(receive, reject),
    }).then(resolve, reject);
  });
  listener ||= neuma.addFunction(tell, "ii");
  for (const [name, bytes] of models) {
    if (held.has(name)) continue;
    const at = put(await bytes.arrayBuffer(), allocate); // The engine keeps these bytes.
    neuma._neuma_add_shipped(putText(name), at, bytes.size);
    held.add(name);
  }
}

/** @param {Order} order @returns {Promise<Answer>} */
async function call({ request, memory }) {
  const lent = [];
  for (const [name, each] of Object.entries(memory)) lent.push(await lend(name, each));
  const out = putWords([0]);
  const text = putText(JSON.stringify(request));
  const status = neuma._neuma_call(text, putWords(lent.flat()), lent.length, listener, 0, out);
  const [result] = wordsAt(out, 1);
  try {
    const missing = neuma._neuma_missing_shipped();
    if (missing) return { missing: neuma.UTF8ToString(missing) };
    if (status === noMemory) return { error: tooBig };
    if (status) return { error: neuma.UTF8ToString(neuma._neuma_error()) };
    return { reply: replyOf(result, memory) };
  } finally {
    neuma._neuma_result_free(result);
  }
}

addEventListener("message", async ({ data }) => {
  try {
    await prepare(data);
    const result = await call(data);
    for (const at of borrowed.splice(0)) neuma._free(at);
    answer(result, result.reply ? [result.reply.values.buffer] : []);
  } catch (error) {
    answer({ crash: error instanceof Error ? error.message : String(error) });
  }
});
