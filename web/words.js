// Numbers and the engine's messages, as the page words them.

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;
/** @param {number} bytes */
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
/** @param {number} seconds */
export const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${`${Math.floor(seconds % 60)}`.padStart(2, "0")}`;
/** A file's name without its ending. @param {string} name */
export const stem = (name) => name.replace(/(?<=.)\.\w{1,8}$/, "");
/** "Bb:maj" is B♭ major. @param {string} key */
export const keyName = (key) =>
  key.replace("b", "♭").replace("#", "♯").replace(":maj", " major").replace(":min", " minor");

const pitchClasses = ["C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B"];
/** @param {number} pitch As MIDI numbers it. */
export const pitchName = (pitch) => `${pitchClasses[pitch % 12]}${Math.floor(pitch / 12) - 1}`;

/**
 * A message of the engine's about `lentName`, with the visitor's name for that file, and without
 * advice that only the command line can follow.
 * @param {string} message @param {string} lentName @param {string} name
 */
export const reworded = (message, lentName, name) =>
  message.replace(/; [^;]*(a command|`neuma )[^;]*$/, "").replaceAll(lentName, () => name);
