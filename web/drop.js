// Files that are dropped, or chosen in a dialog.
import { find } from "./dom.js";

/**
 * `path` is its folders, from the one that was given, and then its name.
 * @typedef {{file: File, path: string[]}} Given
 */

/** @param {string} name */
const isHidden = (name) => name.startsWith(".") || name === "__MACOSX";

/** @param {FileSystemEntry} entry @param {string[]} above @returns {Promise<Given[]>} */
async function filesIn(entry, above) {
  const path = [...above, entry.name];
  if (entry.isFile) {
    const own = /** @type {FileSystemFileEntry} */ (entry);
    return [{ file: await new Promise((resolve, reject) => own.file(resolve, reject)), path }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return found.flat();
    for (const each of some) if (!isHidden(each.name)) found.push(await filesIn(each, path));
  }
}

/** @param {DataTransfer} transfer */
async function dropped(transfer) {
  const all = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry, []) : file ? [{ file, path: [file.name] }] : [];
  });
  return (await Promise.all(all)).flat();
}

/**
 * Hands on the files that are dropped on `zone`, or chosen with the file input in it.
 * @param {HTMLElement} zone @param {(files: Promise<Given[]>) => void} take
 */
export function acceptFiles(zone, take) {
  const chooser = find(zone, "input[type=file]", HTMLInputElement);
  chooser.addEventListener("change", () => {
    const chosen = [...(chooser.files ?? [])]
      .map((file) => ({ file, path: (file.webkitRelativePath || file.name).split("/") }))
      .filter(({ path }) => !path.slice(1).some(isHidden));
    chooser.value = ""; // So that the same file can be chosen again.
    take(Promise.resolve(chosen));
  });
  zone.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.remove("over");
    take(dropped(event.dataTransfer));
  });
}

/** @param {Given[]} files @param {string} what */
export function onlyFile(files, what) {
  if (files.length !== 1)
    throw new Error(`Give one ${what} at a time; found ${files.length} files.`);
  return files[0].file;
}

// A file that misses its zone would replace the page, and all that was done on it.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = "none";
});
