// The third job: harmonizes or continues a drawn or dropped tune.
import { Chart } from "./chart.js";
import { byId, follow, html, input, load, offer, player, select, svg } from "./dom.js";
import { acceptFiles, onlyFile } from "./drop.js";
import { file, output, Refusal } from "./engine.js";
import { drawnTune } from "./grid.js";
import { JobLine } from "./job.js";
import { checkLength, checkSize } from "./sound.js";
import { clock, counted, keyName, pitchName, reworded, stem } from "./words.js";

/** @import {Job} from "./job.js" */

/**
 * @typedef {{start: number, end: number, pitch: number, channel: number}} Note In seconds.
 * @typedef {{name: string, midi: Blob, metre?: string}} Tune A drawn one has a metre.
 *
 * @typedef {object} Music
 * @property {Blob} midi
 * @property {string} ending Of its files' names.
 * @property {string} summary
 * @property {string[]} parts Their names.
 * @property {(note: Note) => number} partOf
 */

const mostBytes = 5e6;
const freeSeconds = 30;

const line = new JobLine("tune-job", ["harmonize", "continue", "hear", "another"]);
const droppedRoll = new Chart("dropped-roll", 240);
const roll = new Chart("roll", 320);
const audio = player("music-player");
/** It takes the place of the grid. @type {Tune | undefined} */
let dropped;
let lastAction = "";
let moveHead = (/** @type {number} */ _seconds) => {};

/** @param {Note[]} notes */
const endOf = (notes) => notes.reduce((last, { end }) => Math.max(last, end), 0);

/** @param {Chart} chart @param {Note[]} notes @param {Music["partOf"]} partOf */
function drawRoll(chart, notes, partOf) {
  const pitches = [...new Set(notes.map(({ pitch }) => pitch))];
  const [low, high] = [Math.min(...pitches) - 6, Math.max(...pitches) + 6];
  const seconds = Math.max(endOf(notes), 2);
  const octaves = Array.from({ length: 11 }, (_, n) => 12 * n).filter((c) => c >= low && c <= high);
  /** @type {[number, string][]} */
  const ticks = octaves.map((c) => [c, pitchName(c)]);
  chart.draw(
    `A piano roll of ${counted(notes.length, "note")}`,
    { title: "Time", from: 0, to: seconds, label: clock, step: 1 },
    { title: "Pitch", from: low, to: high, ticks },
    (x, y) => {
      /** @type {string[]} */
      const outlines = [];
      const height = Math.min(y(0) - y(1), 10);
      for (const note of notes) {
        const width = Math.max(x(note.end) - x(note.start) - 1, 1).toFixed(1);
        const corner = `${x(note.start).toFixed(1)} ${(y(note.pitch) - height / 2).toFixed(1)}`;
        outlines[partOf(note)] ??= "";
        outlines[partOf(note)] += `M${corner}h${width}v${height.toFixed(1)}h-${width}z`;
      }
      const head = svg("path", { class: "head" });
      if (chart === roll) {
        moveHead = (time) =>
          head.setAttribute("d", `M${x(Math.min(time, seconds))} ${y(high)}V${y(low)}`);
        moveHead(audio.currentTime);
      }
      return [...outlines.flatMap((d, part) => svg("path", { class: `part${part}`, d })), head];
    },
  );
}

/**
 * Runs a command on a tune, and words what it says with the tune's name.
 * @param {Job} job @param {string} command @param {Tune} tune
 * @param {Record<string, unknown> & {output?: string}} settings
 */
async function run(job, command, { name, midi }, settings = {}) {
  const memory = { "in.mid": file(midi), ...(settings.output && { [settings.output]: output }) };
  const named = (/** @type {string} */ message) => reworded(message, "in.mid", name);
  try {
    const reply = await job.call([command, "in.mid"], settings, memory);
    job.note(...reply.notes.map(named));
    return reply;
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(named(error.message)) : error;
  }
}

/** @param {Job} job @returns {Promise<Tune>} */
async function givenTune(job) {
  if (dropped) return dropped;
  const { rows, settings } = drawnTune();
  if (rows.length === 0)
    throw new Error("The grid is empty. Draw some notes, or start from a tune.");
  const reply = await job.call(["score", "notes.npy"], settings, {
    "notes.npy": { kind: "array", rows },
  });
  return { name: "Your tune", midi: reply.score, metre: settings.metre };
}

/** @type {Record<string, (job: Job, tune: Tune, sampling: object) => Promise<Music>>} */
const actions = {
  async hear(_job, { midi }) {
    return { midi, ending: "", summary: "as it is", parts: ["The tune"], partOf: () => 0 };
  },

  async harmonize(job, tune, sampling) {
    job.begin("Writing the other voices…");
    const { records, files } = await run(job, "harmonize", tune, {
      ...sampling,
      ...(select("tune-key").value && { key: select("tune-key").value }),
      output: "out.mid",
    });
    const { key, written } = records[0];
    return {
      midi: files["out.mid"],
      ending: " harmonized",
      summary: `harmonized in ${keyName(key)}, with ${counted(written, "new note")}`,
      parts: ["Soprano", "Alto", "Tenor", "Bass"],
      partOf: ({ channel }) => channel - 1,
    };
  },

  async continue(job, tune, sampling) {
    job.begin("Playing on…");
    const play = (/** @type {object} */ length) =>
      run(job, "continue", tune, { ...sampling, ...length, output: "out.mid" });
    const inBars = { bars: Number(select("more-bars").value), ending: input("ending").checked };
    const { records, files } = await play(inBars).catch((error) => {
      if (!(error instanceof Refusal && /`(bars|ending)` needs/.test(error.message))) throw error;
      job.note(
        `${tune.name} keeps no steady beat, so it goes on freely for ${freeSeconds} seconds, ` +
          "without bars or an ending.",
      );
      return play({ seconds: freeSeconds });
    });
    const { at, notes, key, metre } = records[0];
    if (metre && tune.metre && metre !== tune.metre)
      job.note(`You chose ${tune.metre}, but the notes go in ${metre}, so the new bars do too.`);
    const manner = key ? `in ${keyName(key)} and ${metre} time` : "in free time";
    return {
      midi: files["out.mid"],
      ending: " continued",
      summary: `continued ${manner}, with ${counted(notes, "new note")}`,
      parts: ["Given", "New"],
      partOf: ({ start }) => Number(start >= at - 1e-4),
    };
  },
};

/** @param {Job} job @param {string} action */
async function make(job, action) {
  const { value } = select("temperature");
  const sampling = {
    seed: Number(input("tune-seed").value),
    ...(value && { temperature: +value }),
  };
  const tune = await givenTune(job);
  const { midi, ending, summary, parts, partOf } = await actions[action](job, tune, sampling);

  job.begin("Making its sound…");
  const made = { name: tune.name, midi };
  const title = stem(tune.name) + ending;
  const convert = async (/** @type {string} */ name) =>
    (await run(job, "write", made, { output: name })).files[name];
  const notes = (await run(job, "notes", made)).records;
  const sound = await convert("out.wav");
  // The file's name becomes the title of the sheet.
  const sheet = await convert(`${title}.musicxml`).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    job.note(`There is no sheet music. ${error.message}`);
  });

  lastAction = action;
  byId("another").hidden = action === "hear";
  byId("music-name").textContent = `${tune.name}, ${summary}`;
  drawRoll(roll, notes, partOf);
  byId("roll-legend").replaceChildren(
    ...parts.map((part, n) => html("li", { class: `part${n}` }, part)),
  );
  offer("save-midi", midi, `${title}.mid`);
  offer("save-sound", sound, `${title}.wav`);
  byId("save-sheet").hidden = !sheet;
  if (sheet) offer("save-sheet", sheet, `${title}.musicxml`);
  line.reveal("tune-result");
  load(audio, sound);
  audio.play().catch(() => {}); // A browser may want its play button pressed.
  return action === "hear" ? "Done." : `Done: ${summary}.`;
}

/** @param {Job} job @param {File} given */
async function open(job, given) {
  checkSize(given, mostBytes);
  job.begin("Reading the tune…");
  const tune = { name: given.name, midi: new Blob([await job.wait(given.arrayBuffer())]) };
  const notes = (await run(job, "notes", tune)).records;
  if (notes.length === 0) throw new Error(`${given.name}: it has no notes`);
  checkLength(given.name, endOf(notes));
  use(tune);
  byId("dropped-name").textContent = `${given.name} (${clock(Math.round(endOf(notes)))})`;
  drawRoll(droppedRoll, notes, () => 0);
  return `Read ${counted(notes.length, "note")}. Now harmonize or continue it.`;
}

/** @param {Tune | undefined} tune Or none, for the grid's. */
function use(tune) {
  dropped = tune;
  byId("dropped").hidden = !tune;
  byId("drawn").hidden = input("tune-tempo").disabled = Boolean(tune);
  byId("tune-result").hidden = true;
  audio.pause();
}

for (const mode of ["maj", "min"]) {
  const tonics = mode === "maj" ? "C Db D Eb E F F# G Ab A Bb B" : "C C# D Eb E F F# G G# A Bb B";
  for (const value of tonics.split(" ").map((tonic) => `${tonic}:${mode}`))
    select("tune-key").append(html("option", { value }, keyName(value)));
}
follow(audio, (seconds) => moveHead(seconds));
acceptFiles(byId("tune"), (files) =>
  line.run(async (job) => open(job, onlyFile(await job.wait(files), "MIDI file"))),
);
byId("draw-again").addEventListener("click", () => {
  line.end("");
  use(undefined);
  byId("grid").focus();
});
byId("tune-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const action = event.submitter?.id ?? "harmonize";
  if (!line.isBusy) line.run((job) => make(job, action));
});
byId("another").addEventListener("click", () => {
  if (line.isBusy) return;
  input("tune-seed").stepUp();
  byId(lastAction).click();
});
