// The music to train on: synthetic tracks, or the visitor's own in a card for each genre.
import { byId, copyOf, find, input } from "./dom.js";
import { acceptFiles } from "./drop.js";
import { file, Refusal } from "./engine.js";
import { addMatrix, clearMatrices, matrixSize } from "./matrices.js";
import { asWav, openSound, synthesize } from "./sound.js";
import { counted } from "./words.js";

/** @import {Given} from "./drop.js" */
/** @import {Memory} from "./engine.js" */
/** @import {Job} from "./job.js" */

/**
 * @typedef {{bytes: Blob, matrix: Float32Array}} Track A file that the engine reads.
 *
 * @typedef {object} Source
 * @property {string} path Within its genre's folder.
 * @property {(job: Job) => Promise<Blob>} open
 * @property {Track} [track] Kept from one training to the next.
 *
 * @typedef {object} Card
 * @property {HTMLElement} root
 * @property {HTMLInputElement} name
 * @property {Map<string, Source>} sources By path and size, so a file given twice counts once.
 */

const longestSeconds = 60;
const excerptRate = 22050; // The rate at which the models listen.
const mostTracks = 2000;
const mostBytes = 1.5e9; // The engine's memory ends at 2 GiB.

/** @type {[string, Source[]][]} */
const synthetic = ["ballad", "house", "jungle"].map((style) => [
  style,
  Array.from({ length: 30 }, (_, seed) => ({
    path: `synthetic_${seed + 1}.wav`,
    open: (job) => synthesize(job, style, 10, seed),
  })),
]);

/** @type {Set<Card>} */
const cards = new Set();

/** A short file that neuma reads, or else its middle. @param {Job} job @param {File} given */
async function excerpt(job, given) {
  const { sound, mono } = await openSound(job, given, excerptRate);
  const spare = mono.length - longestSeconds * excerptRate;
  if (sound.kind === "file" && spare <= 0) return given;
  const cut = Math.max(Math.floor(spare / 2), 0);
  return asWav(job, mono.subarray(cut, mono.length - cut), excerptRate);
}

/** Covers, booklets and playlists lie in many a folder of music. @param {Given} given */
const mayBeSound = (given) => !/^(image|text)\/|pdf|mpegurl/.test(given.file.type);

/** @param {Card} card */
function showCount({ root, sources }) {
  find(root, ".count", HTMLElement).textContent =
    sources.size > 0 ? counted(sources.size, "track") : "Drop its tracks here.";
}

/** @param {Card} card @param {Given[]} files Their paths start within the genre's folder. */
function addTracks(card, files) {
  for (const { file: given, path } of files.filter(mayBeSound)) {
    const key = JSON.stringify([path, given.size]);
    if (!card.sources.has(key))
      card.sources.set(key, { path: path.join("/"), open: (job) => excerpt(job, given) });
  }
  showCount(card);
  byId("tracks-said").textContent = `${card.name.value}: ${counted(card.sources.size, "track")}`;
}

/** @param {string} name */
function addCard(name) {
  const root = find(copyOf("genre-template"), "div", HTMLElement);
  /** @type {Card} */
  const card = { root, name: find(root, "input", HTMLInputElement), sources: new Map() };
  const rename = () => root.setAttribute("aria-label", card.name.value);
  card.name.value = name;
  card.name.addEventListener("input", rename);
  rename();
  showCount(card);
  acceptFiles(root, (files) =>
    files.then((found) => {
      const folder = commonFolder(found);
      if (folder && isUntouched(card)) card.name.value = folder;
      rename();
      addTracks(card, folder ? found.map(withoutTop) : found);
    }, complain),
  );
  find(root, "button", HTMLElement).addEventListener("click", () => {
    removeCard(card);
    byId("add-genre").focus();
  });
  cards.add(card);
  byId("genres").append(root);
  return card;
}

/** @param {Card} card */
function removeCard(card) {
  cards.delete(card);
  card.root.remove();
}

function addBlankCard() {
  const names = [...cards].map((card) => card.name.value);
  let number = 1;
  while (names.includes(`Genre ${number}`)) ++number;
  return addCard(`Genre ${number}`);
}

/** @param {Card} card */
const isUntouched = (card) => card.sources.size === 0 && /^Genre \d+$/.test(card.name.value);
/** @param {Given} given */
const withoutTop = (given) => ({ ...given, path: given.path.slice(1) });
/** @param {Error} error */
const complain = (error) => (byId("tracks-error").textContent = error.message);

/** The one folder that holds them all, if there is one. @param {Given[]} files */
function commonFolder(files) {
  const top = files[0]?.path[0];
  return files.every(({ path }) => path.length > 1 && path[0] === top) ? top : undefined;
}

/** Takes folders of tracks, or one folder that holds such. @param {Given[]} files */
function addFolders(files) {
  const inner = files.map(withoutTop).filter(({ path }) => path.length > 1);
  const holdsGenres = commonFolder(files) && inner.length > files.length / 2;
  const sorted = holdsGenres ? inner : files.filter(({ path }) => path.length > 1);
  if (sorted.length === 0)
    throw new Error("Found no folder with files in it. Drop single tracks on their genre's card.");
  for (const card of cards) if (isUntouched(card)) removeCard(card);
  for (const name of [...new Set(sorted.map(({ path }) => path[0]))].sort()) {
    const card = [...cards].find((each) => each.name.value === name) ?? addCard(name);
    addTracks(card, sorted.filter(({ path }) => path[0] === name).map(withoutTop));
    if (card.sources.size === 0) removeCard(card);
  }
  const loose = files.filter(mayBeSound).length - sorted.filter(mayBeSound).length;
  if (loose > 0) throw new Error(`Left out ${counted(loose, "file")} outside the genres' folders.`);
}

/** The visitor's genres, by the names of their folders. @returns {[string, Source[]][]} */
function ownGenres() {
  /** @type {Map<string, Source[]>} */
  const genres = new Map();
  for (const { name, sources } of cards) {
    if (sources.size === 0) continue;
    // A slash would make two folders of it, and a leading dot a hidden one.
    const folder = name.value.trim().normalize().replaceAll("/", "∕").replace(/^\./, "․");
    if (!folder) throw new Error("Give each genre a name.");
    genres.set(folder, [...(genres.get(folder) ?? []), ...sources.values()]);
  }
  return [...genres];
}

/** @param {number} genres */
function needTwo(genres) {
  if (genres < 2) {
    throw new Error(
      "The network learns to tell genres apart, so it needs tracks of two genres or more; " +
        `found ${genres === 0 ? "none" : "one"}.`,
    );
  }
}

/** @param {Job} job @param {Source} source @returns {Promise<Track>} */
async function readTrack(job, source) {
  const bytes = await source.open(job);
  const memory = { "track.wav": file(bytes) };
  const { values } = await job
    .call(["features", "beat", "track.wav"], {}, memory)
    .catch((error) => {
      if (error instanceof Refusal)
        error.message = error.message.replace("track.wav", () => source.path);
      throw error;
    });
  return { bytes, matrix: values.slice(0, matrixSize) };
}

/**
 * Reads the chosen tracks, shows their beat matrices, and lays them out as tracks/GENRE/PATH.
 * @param {Job} job
 */
export async function readTracks(job) {
  const isSynthetic = input("use-synthetic").checked;
  const genres = isSynthetic ? synthetic : ownGenres();
  const all = genres.flatMap(([genre, sources]) => sources.map((source) => ({ genre, source })));
  needTwo(genres.length);
  if (all.length > mostTracks)
    throw new Error(`These are ${all.length} tracks, and the limit is ${mostTracks}.`);

  clearMatrices();
  /** @type {Record<string, Memory>} */
  const memory = {};
  const found = new Set();
  let bytes = 0;
  for (const [n, { genre, source }] of all.entries()) {
    const stage = isSynthetic ? "Making synthetic tracks…" : "Reading your tracks…";
    job.begin(stage, n / all.length, `${n + 1} of ${all.length}`);
    try {
      source.track ??= await readTrack(job, source);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      job.note(`Left out of ${genre}: ${error.message}`);
      continue;
    }
    if ((bytes += source.track.bytes.size) > mostBytes) {
      throw new Error(
        `These tracks take more than the limit of ${mostBytes / 1e9} GB. The first ${n} would fit.`,
      );
    }
    // In a folder, the engine takes only the endings of sound; it tells the format by the content.
    let name = `tracks/${genre}/${source.path}`;
    while (name in memory || !/\.(wav|aiff?|au|ogg|mp3|m4a|flac)$/i.test(name)) name += ".wav";
    memory[name] = file(source.track.bytes);
    found.add(genre);
    addMatrix(genre, source.path, source.track);
  }
  needTwo(found.size);
  return { memory, isSynthetic };
}

function showSource() {
  byId("own").hidden = input("use-synthetic").checked;
  byId("synthetic").hidden = !input("use-synthetic").checked;
}

addBlankCard();
addBlankCard();
showSource();
byId("use-synthetic").addEventListener("change", showSource);
byId("use-own").addEventListener("change", showSource);
byId("add-genre").addEventListener("click", () => addBlankCard().name.focus());
acceptFiles(byId("folders-drop"), (files) => {
  byId("tracks-error").textContent = "";
  files.then(addFolders).catch(complain);
});
