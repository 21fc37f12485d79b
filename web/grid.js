// The piano roll on which a tune is drawn, by mouse, touch or keyboard. It has a column for each
// eighth note, and at most one note in a column.
import { byId, html, input, select } from "./dom.js";
import { tunes } from "./tunes.js";
import { counted, pitchName } from "./words.js";

/**
 * @typedef {{start: number, length: number, pitch: number}} Note Its times are in columns.
 * @typedef {{column: number, pitch: number}} Cell
 */

const [lowest, highest] = [60, 79];
const pitches = Array.from({ length: highest - lowest + 1 }, (_, row) => highest - row);
const grid = byId("grid");
const cursorMark = html("div", { class: "cursor" });

/** Those past the last bar are kept, in case it moves again. @type {Note[]} */
let notes = [];
/** Each undoes one edit. @type {(() => void)[]} */
const undoings = [];
/** @type {Cell} */
let cursor = { column: 0, pitch: 67 };
/**
 * The note that the mouse is drawing, and the tune without it.
 * @type {{note: Note, others: Note[]} | undefined}
 */
let stroke;
/** @type {AudioContext | undefined} */
let speaker;

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function layout() {
  const [count, unit] = select("metre").value.split("/").map(Number);
  const bar = (8 * count) / unit;
  return { bar, beat: unit === 8 ? 3 : 2, columns: bar * Number(select("bars").value) };
}

function visibleNotes() {
  const { columns } = layout();
  return notes
    .filter(({ start }) => start < columns)
    .map((note) => ({ ...note, length: Math.min(note.length, columns - note.start) }));
}

/** @param {number} column */
const noteIn = (column) =>
  notes.find(({ start, length }) => start <= column && column < start + length);

/** @param {HTMLElement} element @param {Note} note */
function placed(element, { start, length, pitch }) {
  element.style.gridArea = `${highest - pitch + 2} / ${start + 1} / auto / span ${length}`;
  return element;
}

function draw() {
  const { bar, beat, columns } = layout();
  for (const [name, value] of Object.entries({ bar, beat, columns, rows: pitches.length }))
    byId("editor").style.setProperty(`--${name}`, `${value}`);
  cursor.column = Math.min(cursor.column, columns - 1);
  const numbers = Array.from({ length: columns / bar }, (_, n) =>
    placed(html("div", { class: "number" }, `${n + 1}`), {
      start: n * bar,
      length: bar,
      pitch: highest + 1,
    }),
  );
  const sharps = pitches
    .filter((pitch) => pitchName(pitch).length > 2)
    .map((pitch) => placed(html("div", { class: "sharp" }), { start: 0, length: columns, pitch }));
  const marks = visibleNotes().map((note) => placed(html("div", { class: "note" }), note));
  placed(cursorMark, { start: cursor.column, length: 1, pitch: cursor.pitch });
  grid.replaceChildren(...numbers, ...sharps, ...marks, cursorMark);
}

/** Tells a screen reader where the cursor is, and what is there. */
function describe(news = "") {
  const { bar, beat } = layout();
  const { column, pitch } = cursor;
  const note = noteIn(column);
  const count = Number(((column % bar) / beat + 1).toFixed(1));
  const place = `bar ${Math.floor(column / bar) + 1}, beat ${count}`;
  const there = note ? `${pitchName(note.pitch)} for ${counted(note.length, "eighth")}` : "a rest";
  byId("grid-said").textContent = `${news}${pitchName(pitch)}, ${place}. The tune has ${there}.`;
}

/** @param {number} pitch */
function beep(pitch) {
  speaker ??= new AudioContext();
  const frequency = 440 * 2 ** ((pitch - 69) / 12);
  const tone = new OscillatorNode(speaker, { type: "triangle", frequency });
  const level = new GainNode(speaker, { gain: 0 });
  level.gain.setTargetAtTime(0.2, speaker.currentTime, 0.005);
  level.gain.setTargetAtTime(0, speaker.currentTime + 0.05, 0.08);
  tone.connect(level).connect(speaker.destination);
  tone.start();
  tone.stop(speaker.currentTime + 0.6);
}

/** Call it before an edit. */
function remember() {
  const fields = [select("metre"), select("bars"), input("tune-tempo")];
  const [before, values] = [notes, fields.map((field) => field.value)];
  undoings.push(() => {
    notes = before;
    for (const [i, field] of fields.entries()) field.value = values[i];
  });
}

function undo() {
  undoings.pop()?.();
  draw();
  describe();
}

/**
 * Adds a note, which cuts short or replaces those under it.
 * @param {Note[]} others @param {Note} note
 */
function put(others, { start, length, pitch }) {
  const end = clamp(start + length, start + 1, layout().columns);
  const kept = others.flatMap((other) => {
    if (other.start >= start) return other.start >= end ? [other] : [];
    return [{ ...other, length: Math.min(other.length, start - other.start) }];
  });
  notes = [...kept, { start, length: end - start, pitch }].sort((a, b) => a.start - b.start);
}

/** Removes the note at the cursor, or else adds one and returns it. */
function toggle() {
  const there = noteIn(cursor.column);
  const length = Number(select("note-length").value);
  const note = { start: cursor.column, length, pitch: cursor.pitch };
  const adds = there?.pitch !== cursor.pitch;
  remember();
  if (adds) {
    put(notes, note);
    beep(note.pitch);
  } else {
    notes = notes.filter((other) => other !== there);
  }
  draw();
  describe(adds ? "Added. " : "Removed. ");
  return adds ? note : undefined;
}

/** @param {PointerEvent} event @returns {Cell} */
function cellAt({ clientX, clientY }) {
  const { left, top, width, height } = grid.getBoundingClientRect();
  const { columns } = layout();
  const row = Math.floor(((clientY - top) / height) * (pitches.length + 1)); // Row 0 has numbers.
  const column = clamp(Math.floor(((clientX - left) / width) * columns), 0, columns - 1);
  return { column, pitch: highest + 1 - row };
}

/** @param {PointerEvent} event */
function press(event) {
  const cell = cellAt(event);
  if (cell.pitch > highest || cell.pitch < lowest) return;
  cursor = cell;
  const others = notes;
  const note = toggle();
  stroke = note && event.pointerType === "mouse" ? { note, others } : undefined;
}

/** @param {PointerEvent} event */
function drag(event) {
  const { column } = cellAt(event);
  if (!stroke || column === cursor.column) return;
  cursor.column = column;
  put(stroke.others, { ...stroke.note, length: column - stroke.note.start + 1 });
  draw();
}

/** @param {KeyboardEvent} event @returns {boolean} Whether the key is one of the grid's. */
function type({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const { bar, columns } = layout();
  const there = noteIn(cursor.column);
  /** @type {Record<string, number>} */
  const sideways = {
    ArrowLeft: -1,
    ArrowRight: 1,
    PageUp: -bar,
    PageDown: bar,
    Home: -columns,
    End: columns,
  };
  if (ctrlKey || metaKey || altKey) {
    if (key === "z") undo();
    return key === "z";
  }
  if (key === " " || key === "Enter") {
    toggle();
    return true;
  }
  if (shiftKey && Math.abs(sideways[key]) === 1) {
    if (!there) return true;
    remember();
    put(notes, { ...there, length: there.length + sideways[key] });
    cursor.column = there.start;
  } else if (key === "Delete" || key === "Backspace") {
    remember();
    notes = notes.filter((note) => note !== there);
  } else if (key === "ArrowUp" || key === "ArrowDown") {
    cursor.pitch = clamp(cursor.pitch + (key === "ArrowUp" ? 1 : -1), lowest, highest);
  } else if (key in sideways) {
    cursor.column = clamp(cursor.column + sideways[key], 0, columns - 1);
  } else {
    return false;
  }
  draw();
  describe();
  cursorMark.scrollIntoView({ block: "nearest", inline: "nearest" });
  return true;
}

/** @param {import("./tunes.js").Tune} tune */
function startFrom(tune) {
  select("metre").value = tune.metre;
  select("bars").value = `${tune.bars}`;
  input("tune-tempo").value = `${tune.tempo}`;
  notes = [];
  let start = 0;
  for (const [name, length] of tune.notes.split(/\s+/).map((word) => word.split(":"))) {
    const pitch = pitches.find((each) => pitchName(each) === name);
    if (pitch) notes.push({ start, length: Number(length), pitch });
    start += Number(length);
  }
  cursor = { column: notes[0].start, pitch: notes[0].pitch };
  draw();
}

/** The rows and the settings of the command `score`, which counts in quarter notes. */
export const drawnTune = () => ({
  rows: visibleNotes().map(({ start, length, pitch }) => [start / 2, length / 2, pitch]),
  settings: { tempo: Number(input("tune-tempo").value), metre: select("metre").value },
});

byId("keys").append(html("div"), ...pitches.map((pitch) => html("div", {}, pitchName(pitch))));
select("start-tune").append(...tunes.map(({ name }) => html("option", {}, name)));
select("start-tune").addEventListener("change", () => {
  remember();
  startFrom(tunes[select("start-tune").selectedIndex]);
});
select("metre").addEventListener("change", draw);
select("bars").addEventListener("change", draw);
byId("undo").addEventListener("click", undo);
byId("clear").addEventListener("click", () => {
  remember();
  notes = [];
  select("start-tune").selectedIndex = -1; // So that the same tune can be chosen again.
  draw();
  describe("Cleared. ");
});

// A finger that moves scrolls the grid, and then never comes up on it.
grid.addEventListener("pointerdown", (event) => {
  if (event.pointerType !== "mouse" || event.button !== 0) return;
  grid.setPointerCapture(event.pointerId);
  press(event);
});
grid.addEventListener("pointermove", drag);
grid.addEventListener("pointerup", (event) => event.pointerType === "mouse" || press(event));
grid.addEventListener("lostpointercapture", () => (stroke = undefined));
grid.addEventListener("keydown", (event) => type(event) && event.preventDefault());
grid.addEventListener("focus", () => describe());
startFrom(tunes[0]);
