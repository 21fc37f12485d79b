// A piece of work with a worker of its own, and the line that shows its progress, its stop button,
// its error and the engine's notes.
import { byId, copyOf, find, html } from "./dom.js";
import { Engine, Refusal } from "./engine.js";
import { counted, megabytes } from "./words.js";

/** @import {Memory, Progress} from "./engine.js" */

/** What a piece of work is given. Once it is stopped, nothing that it waits for here resolves. */
export class Job {
  /** @param {JobLine} line @param {AbortSignal} signal */
  constructor(line, signal) {
    this.line = line;
    this.signal = signal;
    this.engine = new Engine(signal, (what, bytes, total) =>
      this.show(`Fetching ${what}…`, bytes / total, megabytes(bytes)),
    );
    this.step = { stage: "Starting…", share: NaN, detail: "" };
  }

  /** @param {string} stage @param {number} share NaN if it is not known. @param {string} detail */
  show(stage, share, detail) {
    if (!this.signal.aborted) this.line.show(stage, share, detail);
  }

  /** Says what comes next. @param {string} stage */
  begin(stage, share = NaN, detail = "") {
    this.step = { stage, share, detail };
    this.show(stage, share, detail);
  }

  /** @param {string[]} notes */
  note(...notes) {
    if (!this.signal.aborted) this.line.add(notes);
  }

  /** @template T @param {Promise<T>} promise @returns {Promise<T>} */
  wait(promise) {
    return new Promise((resolve, reject) => {
      promise.then(
        (value) => this.signal.aborted || resolve(value),
        (error) => this.signal.aborted || reject(error),
      );
    });
  }

  /**
   * Runs a command. It is a `Refusal` if its only input fails.
   * @param {string[]} words @param {object} settings @param {Record<string, Memory>} memory
   * @param {(progress: Progress) => void} [onProgress]
   */
  async call(words, settings, memory = {}, onProgress = undefined) {
    const listen = (/** @type {Progress} */ progress) => {
      if (this.signal.aborted) return;
      const { stage, share, detail } = this.step;
      const own = progress.total > 1 ? progress.done / progress.total : NaN;
      this.show(stage, Number.isNaN(share) ? own : share, detail);
      onProgress?.(progress);
    };
    const reply = await this.wait(this.engine.call(words, settings, memory, listen));
    if (reply.records.length === 1 && reply.failures.length === 1)
      throw new Refusal(reply.failures[0]);
    return reply;
  }
}

export class JobLine {
  /** @param {string} id Of an empty element. @param {string[]} starters Ids of buttons. */
  constructor(id, starters) {
    const root = byId(id);
    root.append(copyOf("job-template"));
    this.root = root;
    this.stage = find(root, ".stage", HTMLElement);
    this.detail = find(root, ".detail", HTMLElement);
    this.error = find(root, ".error", HTMLElement);
    this.bar = find(root, "progress", HTMLProgressElement);
    this.notes = find(root, "details", HTMLDetailsElement);
    this.stopper = find(root, ".stop", HTMLButtonElement);
    this.starters = starters.map(byId);
    /** Of the job that runs. @type {AbortController | undefined} */
    this.control = undefined;
    /** Where the focus was when that began. @type {Element | null} */
    this.opener = null;
    // The second half of a double click on a starter may land here, if the page has scrolled.
    this.stopper.addEventListener("click", ({ detail }) => detail > 1 || this.end("Stopped."));
  }

  get isBusy() {
    return this.control !== undefined;
  }

  /**
   * Stops any job that runs on this line, and starts another.
   * @param {(job: Job) => Promise<string>} work It gives the words to end with.
   */
  async run(work) {
    this.end("");
    const control = (this.control = new AbortController());
    this.opener = document.activeElement;
    this.notes.hidden = true;
    find(this.notes, "ul", HTMLElement).replaceChildren();
    this.setBusy(true);
    this.show("Starting…", NaN, "");
    this.root.scrollIntoView({ block: "nearest" });
    try {
      const words = await work(new Job(this, control.signal));
      if (this.control === control) this.end(words);
    } catch (error) {
      if (this.control !== control) return;
      this.end("");
      this.error.textContent = error instanceof Error ? error.message : String(error);
      this.error.scrollIntoView({ block: "nearest" });
    }
  }

  /** Ends the job's worker, which also gives its memory back. @param {string} words */
  end(words) {
    this.control?.abort();
    this.control = undefined;
    if (document.activeElement === this.stopper && this.opener instanceof HTMLElement)
      this.opener.focus();
    this.setBusy(false);
    this.show(words, NaN, "");
    this.error.textContent = "";
  }

  /** Shows a result, and scrolls to it unless the visitor has left. @param {string} id */
  reveal(id) {
    const { top, bottom } = this.root.getBoundingClientRect();
    byId(id).hidden = false;
    if (bottom > 0 && top < document.documentElement.clientHeight)
      byId(id).scrollIntoView({ block: "nearest" });
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.bar.hidden = this.stopper.hidden = !isBusy;
    // Unlike `disabled`, this leaves the focus where it is.
    for (const button of this.starters) button.setAttribute("aria-disabled", `${isBusy}`);
  }

  /** @param {string} stage @param {number} share @param {string} detail */
  show(stage, share, detail) {
    // Setting a text anew costs a layout, and a screen reader says the stage again.
    if (this.stage.textContent !== stage) this.stage.textContent = stage;
    if (this.detail.textContent !== detail) this.detail.textContent = detail;
    if (Number.isFinite(share)) this.bar.value = share;
    else this.bar.removeAttribute("value");
  }

  /** @param {string[]} notes */
  add(notes) {
    const list = find(this.notes, "ul", HTMLElement);
    list.append(...notes.map((note) => html("li", {}, note)));
    find(this.notes, "summary", HTMLElement).textContent = counted(list.children.length, "remark");
    this.notes.hidden = list.children.length === 0;
    this.notes.open = list.children.length <= 4;
  }
}
