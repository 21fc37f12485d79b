// Finding and making elements. Text always goes in as text, and never as markup.

/** @param {string} id */
export const byId = (id) => find(document, `#${id}`, HTMLElement);

/**
 * @template {Element} T
 * @param {ParentNode} within @param {string} selector @param {new () => T} type
 */
export function find(within, selector, type) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} id */
export const input = (id) => find(document, `#${id}`, HTMLInputElement);
/** @param {string} id */
export const select = (id) => find(document, `#${id}`, HTMLSelectElement);
/** @param {string} id */
export const player = (id) => find(document, `#${id}`, HTMLAudioElement);
/** @param {string} id */
export const copyOf = (id) =>
  document.importNode(find(document, `#${id}`, HTMLTemplateElement).content, true);

/**
 * @template {Element} T
 * @param {T} element @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

/**
 * @param {string} tag @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Makes a link download `bytes`. @param {string} id @param {Blob} bytes @param {string} name */
export function offer(id, bytes, name) {
  const link = find(document, `#${id}`, HTMLAnchorElement);
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = name;
}

/** @param {HTMLAudioElement} audio @param {Blob} sound A WAV file, unless it has a type. */
export function load(audio, sound) {
  const old = audio.src;
  audio.src = URL.createObjectURL(new Blob([sound], { type: sound.type || "audio/wav" }));
  URL.revokeObjectURL(old);
}

/**
 * Calls `show` with the time, in each frame while the sound plays.
 * @param {HTMLAudioElement} audio @param {(seconds: number) => void} show
 */
export function follow(audio, show) {
  let frame = 0;
  const update = () => {
    cancelAnimationFrame(frame);
    show(audio.currentTime);
    if (!audio.paused) frame = requestAnimationFrame(update);
  };
  audio.addEventListener("play", update);
  audio.addEventListener("seeking", update);
}

// One sound at a time.
document.addEventListener(
  "play",
  ({ target }) => {
    for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
  },
  true,
);
