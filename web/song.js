// The second job: a recording's genre, tempo and key, and its beats as clicks.
import { Chart } from "./chart.js";
import { byId, follow, html, load, offer, player, svg } from "./dom.js";
import { acceptFiles, onlyFile } from "./drop.js";
import { file, output } from "./engine.js";
import { JobLine } from "./job.js";
import { openSound, synthesize } from "./sound.js";
import { trainedModel } from "./train.js";
import { clock, counted, keyName, percent, stem } from "./words.js";

/** @import {Job} from "./job.js" */

/**
 * The records of `predict`, `beats` and `analyze`, which docs/commands.md describes.
 * @typedef {{label: string | null, scores: Record<string, number>, unfamiliar: boolean}} Genre
 * @typedef {object} Beats
 * @property {number | null} tempo
 * @property {number} beats_per_bar
 * @property {number[]} beats
 * @property {number[]} downbeats
 * @property {{start: number, tempo: number}[]} sections
 * @typedef {{key: string | null, key_confidence: number, camelot: string}} Key
 */

const waveRate = 4000; // Of the sound that is drawn.
const shownSeconds = 10;

const line = new JobLine("song-job", ["song-synthetic"]);
const chart = new Chart("beats", 190);
const audio = player("song-player");
let showTime = (/** @type {number} */ _seconds) => {};

/** @param {string} id @param {string} value @param {string} more */
function showFact(id, value, more) {
  byId(id).textContent = value;
  byId(`${id}-more`).textContent = more;
}

/** @param {string} id @param {Genre} genre */
function showScores(id, { label, scores }) {
  const ranked = label === null ? [] : Object.entries(scores).sort((a, b) => b[1] - a[1]);
  const row = (/** @type {[string, number]} */ [name, value]) =>
    html(
      "label",
      {},
      html("span", {}, name),
      html("meter", { value }),
      html("span", {}, percent(value)),
    );
  const [best, others] = [ranked.slice(0, 5).map(row), ranked.slice(5).map(row)];
  const more = html("details", {}, html("summary", {}, `${others.length} more`), ...others);
  byId(id).replaceChildren(...best, ...(others.length > 0 ? [more] : []));
}

/** @param {Genre} genre @param {Genre | undefined} own What the visitor's model says. */
function showGenre(genre, own) {
  const { label, scores, unfamiliar } = genre;
  if (label === null) {
    showFact("genre", "No genre", "There is too little music in it to tell.");
  } else if (unfamiliar) {
    showFact(
      "genre",
      "Unfamiliar",
      `It is unlike the music that the model knows. The nearest genre is ${label}.`,
    );
  } else {
    showFact("genre", label, `With a score of ${percent(scores[label])}`);
  }
  byId("scores-panel").hidden = label === null;
  showScores("scores", genre);
  byId("scores-about").textContent =
    `The model knows only these ${Object.keys(scores).length} genres. ` +
    "Music of another genre mostly gets the nearest of them.";
  byId("own-verdict").hidden = !own?.label;
  if (!own?.label) return;
  // Each of its outputs is a sigmoid of its own, so all of them may be low.
  const verdict =
    own.scores[own.label] < 0.5 ? "gives no genre a score of even 50%" : `says ${own.label}`;
  byId("own-label").textContent =
    `The network that you trained ${verdict}` +
    (own.unfamiliar ? ". It finds this song unlike its training tracks." : ".");
  showScores("own-scores", own);
}

/** @param {Beats} beats */
function showTempo({ tempo, beats_per_bar, sections }) {
  if (tempo === null) return showFact("tempo", "No pulse", "No steady beat was found in it.");
  const changes = sections
    .slice(0, 6)
    .map((part) => `${Math.round(part.tempo)} from ${clock(part.start)}`);
  const more =
    sections.length > 1
      ? `. It changes: ${changes.join(", ")}${sections.length > 6 ? "…" : "."}`
      : "";
  return showFact("tempo", `${tempo.toFixed(1)} BPM`, `${beats_per_bar} beats a bar${more}`);
}

/** @param {Key} found */
function showKey({ key, key_confidence, camelot }) {
  if (key === null) return showFact("key", "No key", "There is too little harmony in it to tell.");
  return showFact(
    "key",
    keyName(key),
    `${percent(key_confidence)} likely; ${camelot} on the Camelot wheel`,
  );
}

/** Draws the stretch that is playing. @param {Float32Array} wave @param {Beats} beats */
function showBeats(wave, { beats, downbeats }) {
  const loudest = wave.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-4);
  let [from, now] = [NaN, 0];
  let moveHead = (/** @type {number} */ _seconds) => {};

  const draw = () => {
    const to = from + shownSeconds;
    const across = { title: "Time", from, to, label: clock, step: 1 };
    const up = { title: "Amplitude", from: -1.1, to: 1.1, ticks: [] };
    chart.draw("The wave, with a line at each beat", across, up, (x, y) => {
      const step = Math.ceil(waveRate / (x(1) - x(0))); // The samples in a pixel.
      let outline = "";
      for (let n = from * waveRate; n < Math.min(to * waveRate, wave.length); n += step) {
        const peak = Math.max(...wave.subarray(n, n + step).map(Math.abs)) / loudest;
        outline += `M${x(n / waveRate).toFixed(1)} ${y(peak).toFixed(1)}V${y(-peak).toFixed(1)}`;
      }
      const lines = (/** @type {number[]} */ times, /** @type {number} */ reach) =>
        times
          .filter((time) => time >= from && time <= to)
          .map((time) => `M${x(time)} ${y(reach)}V${y(-reach)}`)
          .join("");
      const head = svg("path", { class: "head" });
      moveHead = (seconds) => head.setAttribute("d", `M${x(seconds)} ${y(1.1)}V${y(-1.1)}`);
      moveHead(now);
      return [
        svg("path", { class: "wave", d: outline }),
        svg("path", { class: "beat", d: lines(beats, 0.7) }),
        svg("path", { class: "beat down", d: lines(downbeats, 1.1) }),
        head,
      ];
    });
  };
  showTime = (seconds) => {
    now = seconds;
    const last = Math.max(wave.length - 1, 0) / waveRate;
    const start = shownSeconds * Math.floor(Math.min(seconds, last) / shownSeconds);
    if (start !== from) {
      from = start;
      draw();
    }
    moveHead(seconds);
  };
  showTime(0);
}

/** @param {Job} job @param {File} song */
async function analyze(job, song, isSynthetic = false) {
  audio.pause();
  byId("song-result").hidden = true;
  const step = (/** @type {number} */ n, /** @type {string} */ stage) =>
    job.begin(stage, (n - 0.5) / 4, `step ${n} of 4`);
  step(1, "Reading the song…");
  const { sound, mono } = await openSound(job, song, waveRate);
  const memory = { "song.wav": sound };

  step(2, "Finding its genre…");
  const [genre] = (await job.call(["predict", "genre", "song.wav"], {}, memory)).records;
  let own;
  if (trainedModel) {
    const lent = { ...memory, "own.safetensors": file(trainedModel) };
    [own] = (await job.call(["predict", "own.safetensors", "song.wav"], {}, lent)).records;
  }
  step(3, "Finding its beats…");
  const lent = { ...memory, "clicks.wav": output };
  const { records, files } = await job.call(["beats", "song.wav"], { output: "clicks.wav" }, lent);
  step(4, "Finding its key…");
  const columns = ["key", "key_confidence", "camelot"];
  const [key] = (await job.call(["analyze", "song.wav"], { columns }, memory)).records;

  /** @type {Beats} */
  const beats = records[0];
  byId("song-name").textContent = `${song.name} (${clock(Math.round(mono.length / waveRate))})`;
  byId("song-is-synthetic").hidden = !isSynthetic;
  showGenre(genre, own);
  showTempo(beats);
  showKey(key);
  showBeats(mono, beats);
  byId("beats-about").textContent =
    beats.tempo === null
      ? "It has no pulse, so you will hear no clicks."
      : `Play it to hear a click on each of its ${counted(beats.beats.length, "beat")}. ` +
        "The first beat of a bar has a higher click and a longer line.";
  byId("save-clicks").hidden = beats.tempo === null;
  load(audio, files["clicks.wav"]);
  offer("save-clicks", files["clicks.wav"], `${stem(song.name)} with clicks.wav`);
  line.reveal("song-result");
  return `Done: ${["genre", "tempo", "key"].map((id) => byId(id).textContent).join(", ")}.`;
}

let syntheticSongs = 0;

follow(audio, (seconds) => showTime(seconds));
acceptFiles(byId("song"), (files) =>
  line.run(async (job) => analyze(job, onlyFile(await job.wait(files), "song"))),
);
byId("song-synthetic").addEventListener("click", () => {
  if (line.isBusy) return;
  line.run(async (job) => {
    const style = ["house", "jungle", "ballad"][syntheticSongs % 3];
    job.begin("Making a synthetic song…");
    const seed = 100 + syntheticSongs++; // No training track has it.
    const wav = await synthesize(job, style, 30, seed);
    return analyze(job, new File([wav], `Synthetic ${style}.wav`), true);
  });
});
