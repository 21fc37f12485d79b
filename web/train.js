// The first job: trains the genre MLP, and shows its curve and its test.
import { Chart } from "./chart.js";
import { byId, html, input, offer, select, svg } from "./dom.js";
import { output } from "./engine.js";
import { JobLine } from "./job.js";
import { readTracks } from "./tracks.js";
import { counted, percent } from "./words.js";

/** @import {History, Progress} from "./engine.js" */
/** @import {Job} from "./job.js" */

/** The model of the last run, for the second job to try. @type {Blob | undefined} */
export let trainedModel;

const line = new JobLine("train-job", ["train-start"]);
const chart = new Chart("curve", 270);
/** The loss in each epoch, of each run that ended. @type {number[][]} */
const curves = [];

/**
 * Adds epochs to a curve. Of the several fits of a cross-validation, each replaces the last.
 * @param {number[]} losses @param {History} history
 */
function extend(losses, history) {
  for (const [i, epoch] of history.epoch.entries())
    losses.splice(epoch - 1, Infinity, history.loss[i]);
  return losses;
}

/** @param {number[]} losses @param {number} epochs How many there will be. */
function drawCurve(losses, epochs) {
  const all = [...curves.slice(-5), losses];
  const across = Math.max(epochs, 2, ...all.map((curve) => curve.length));
  const highest = Math.max(...all.map((curve) => Math.max(...curve)), 1e-6);
  const [first, last] = [losses[0], losses[losses.length - 1]].map((loss) => loss.toPrecision(3));
  chart.draw(
    `The loss goes from ${first} to ${last} in ${counted(losses.length, "epoch")}`,
    { title: "Epoch", from: 0, to: across, step: 1 },
    { title: "Loss (squared error)", from: 0, to: 1.05 * highest },
    (x, y) =>
      all.map((curve) => {
        const points = curve.map((loss, n) => `${x(n + 1).toFixed(1)} ${y(loss).toFixed(1)}`);
        const kind = curve === losses ? "curve" : "curve earlier";
        return svg("path", { class: kind, d: `M${points[0]}L${points.join("L")}` });
      }),
  );
}

/** @param {string[]} labels @param {number[][]} counts By true label, and then by predicted one. */
function confusionTable(labels, counts) {
  const rows = counts.map((row, truth) => {
    const total = row.reduce((a, b) => a + b) || 1;
    const cells = row.map((count, guess) => {
      const cell = html("td", { class: guess === truth ? "right" : "wrong" }, `${count}`);
      cell.style.setProperty("--share", `${count / total}`);
      return cell;
    });
    return html("tr", {}, html("th", { scope: "row" }, labels[truth]), ...cells);
  });
  const side = { class: "title side", scope: "rowgroup", rowspan: labels.length };
  rows[0].prepend(html("th", side, html("span", {}, "True genre")));
  const top = { class: "title", scope: "colgroup", colspan: labels.length };
  const head = html(
    "thead",
    {},
    html("tr", {}, html("td", { colspan: 2, rowspan: 2 }), html("th", top, "Predicted genre")),
    html("tr", {}, ...labels.map((label) => html("th", { scope: "col" }, label))),
  );
  return html("table", { class: "confusion" }, head, html("tbody", {}, ...rows));
}

/** @param {any} summary The record of `train`. @param {boolean} isSynthetic */
function verdict({ confusion, accuracy, tested, folds, interval }, isSynthetic) {
  if (!confusion)
    return (
      "There is no test score. That takes two tracks of a genre that are neither copies nor " +
      "in the same sub-folder, as those of an album are."
    );
  const tracks = counted(tested, isSynthetic ? "synthetic track" : "track");
  const how = folds ? "each held out in turn" : "held out of the training";
  const range = interval?.accuracy?.map(percent).join(" to ");
  return (
    `Right on ${Math.round(accuracy * tested)} of ${tracks}, ${how}: ${percent(accuracy)}.` +
    (range ? ` Its 95% confidence interval is ${range}.` : "")
  );
}

/** @param {Job} job */
async function train(job) {
  const settings = {
    units: Number(select("units").value),
    rate: Number(select("rate").value),
    epochs: Number(input("epochs").value),
    seed: Number(input("train-seed").value),
    output: "model.safetensors",
  };
  const { memory, isSynthetic } = await readTracks(job);

  /** @type {number[]} */
  const losses = [];
  const watch = (/** @type {Progress} */ { stage, done, total, detail, history }) => {
    if (stage === "training") job.begin("Training…", done / total, detail);
    const isFirst = losses.length === 0;
    if (!history || extend(losses, history).length === 0) return;
    byId("test-panel").hidden = true;
    if (isFirst) line.reveal("curve-panel");
    drawCurve(losses, stage === "training" ? Math.round((losses.length * total) / done) : 0);
  };
  job.begin("Listening to the tracks…");
  const lent = { ...memory, [settings.output]: output };
  const reply = await job.call(["train", "genre-mlp", "tracks"], settings, lent, watch);
  job.note(
    ...[...reply.failures, ...reply.notes].map((note) =>
      note.replace(/^tracks\/| unless `group=file` is given/g, ""),
    ),
  );

  byId("curve-panel").hidden = false;
  drawCurve(extend(losses, reply.history), 0);
  curves.push(losses);
  const summary = reply.records[reply.records.length - 1];
  const table = summary.confusion ? [confusionTable(reply.labels, summary.confusion)] : [];
  byId("confusion").replaceChildren(...table);
  byId("test-score").textContent = verdict(summary, isSynthetic);
  trainedModel = reply.files[settings.output];
  offer("save-model", trainedModel, "genre_mlp.safetensors");

  const cells = [
    curves.length,
    settings.units || "usual",
    settings.rate,
    summary.confusion ? percent(summary.accuracy) : "none",
    losses[losses.length - 1].toPrecision(3),
    losses.length,
    settings.seed,
    isSynthetic ? "synthetic" : "yours",
  ];
  byId("runs").prepend(html("tr", {}, ...cells.map((cell) => html("td", {}, `${cell}`))));
  byId("test-panel").hidden = byId("runs-panel").hidden = false;
  return summary.confusion
    ? `Trained. The test accuracy is ${percent(summary.accuracy)}.`
    : "Trained, but with too few tracks for a test.";
}

byId("train-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!line.isBusy) line.run(train);
});
