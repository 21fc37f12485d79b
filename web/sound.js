// Opens a recording: with neuma's own readers where it has one, and else with the browser's.
import { file, output, Refusal } from "./engine.js";
import { clock, megabytes, reworded } from "./words.js";

/** @import {Memory} from "./engine.js" */
/** @import {Job} from "./job.js" */

const mostBytes = 500e6;
const mostMinutes = 30;
/** A browser resamples whatever it decodes. Most music has this rate already. */
const browserRate = 44100;
/** What the engine says of a codec that it would leave to ffmpeg. */
const lacksCodec = /^sound\.wav: .*(ffmpeg|can be read from memory)/;

/** @param {string} name @param {number} seconds */
export function checkLength(name, seconds) {
  if (seconds > 60 * mostMinutes)
    throw new Refusal(
      `${name}: it lasts ${clock(seconds)}, and the limit is ${mostMinutes} minutes`,
    );
}

/** @param {File} given @param {number} most */
export function checkSize(given, most) {
  if (given.size > most)
    throw new Refusal(
      `${given.name}: it has ${megabytes(given.size)}, and the limit is ${most / 1e6} MB`,
    );
}

/** As its header says, without decoding it; 0 if the browser cannot tell. @param {Blob} bytes */
async function statedSeconds(bytes) {
  // Without a header, an MP3's length is guessed from its first frames, and may be ten times too
  // much. One of a song's size is quickly decoded instead.
  if (bytes.size === 0 || (bytes.type === "audio/mpeg" && bytes.size < 15e6)) return 0;
  const audio = new Audio();
  const url = URL.createObjectURL(bytes);
  await new Promise((resolve) => {
    audio.onloadedmetadata = audio.onerror = resolve;
    setTimeout(resolve, 2000); // Some browsers load no media in the background.
    audio.preload = "metadata";
    audio.src = url;
  });
  const seconds = Number.isFinite(audio.duration) ? audio.duration : 0;
  audio.removeAttribute("src");
  audio.load();
  URL.revokeObjectURL(url);
  return seconds;
}

/** @param {File} given @returns {Promise<Memory>} */
async function decodeInBrowser(given) {
  const context = new OfflineAudioContext(1, 1, browserRate);
  const sound = await context.decodeAudioData(await given.arrayBuffer()).catch(() => {
    throw new Refusal(
      `${given.name}: this browser cannot decode it. If it is audio, convert it to WAV or MP3`,
    );
  });
  checkLength(given.name, sound.duration);
  const channel = (/** @type {number} */ c) => new Blob([sound.getChannelData(c)]);
  const channels = Array.from({ length: sound.numberOfChannels }, (_, c) => channel(c));
  return { kind: "samples", channels, rate: browserRate };
}

/**
 * Gives the recording in a form that the engine reads, and its mix to mono at `rate`.
 * @param {Job} job @param {File} given @param {number} rate
 */
export async function openSound(job, given, rate) {
  checkSize(given, mostBytes);
  checkLength(given.name, await job.wait(statedSeconds(given)));
  const named = (/** @type {string} */ message) => reworded(message, "sound.wav", given.name);
  const open = async (/** @type {Memory} */ sound) => {
    const memory = { "sound.wav": sound };
    const reply = await job.call(["decode", "sound.wav"], { mono: true, rate }, memory);
    job.note(...reply.notes.map(named));
    checkLength(given.name, reply.values.length / rate);
    return { sound, mono: reply.values };
  };
  try {
    return await open(file(given)).catch(async (error) => {
      if (!(error instanceof Refusal && lacksCodec.test(error.message))) throw error;
      return open(await job.wait(decodeInBrowser(given)));
    });
  } catch (error) {
    const isEngines = error instanceof Refusal && error.message.startsWith("sound.wav: ");
    throw isEngines ? new Refusal(named(error.message)) : error;
  }
}

/** @param {Job} job @param {Float32Array<ArrayBuffer>} samples @param {number} rate */
export async function asWav(job, samples, rate) {
  /** @type {Memory} */
  const sound = { kind: "samples", channels: [new Blob([samples])], rate };
  const memory = { "in.wav": sound, "out.wav": output };
  return (await job.call(["write", "in.wav"], { output: "out.wav" }, memory)).files["out.wav"];
}

/** @param {Job} job @param {string} style @param {number} seconds @param {number} seed */
export async function synthesize(job, style, seconds, seed) {
  const { values, records } = await job.call(["synthesize", style], { seconds, seed });
  return asWav(job, values, records[0].rate);
}
