// Appended to a report by .ci/checks/report.sh. It replaces the page with a line for each figure
// and each fault that the browser's own layout shows.
const lines = [];
const fault = (figure, what) => lines.push(`FAULT ${figure}: ${what}`);
const overlap = (a, b) =>
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
  Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;

for (const figure of document.querySelectorAll("figure")) {
  const title = figure.querySelector("figcaption").textContent;
  lines.push(`FIGURE ${title}`);
  if (figure.scrollWidth > figure.clientWidth + 1) fault(title, "wider than its column");
  for (const cell of figure.querySelectorAll("td")) {
    const range = new Range();
    range.selectNodeContents(cell);
    if (/^\w{1,12}$/.test(cell.textContent) && range.getClientRects().length > 1)
      fault(title, `"${cell.textContent}" is broken across lines`);
  }
  const svg = figure.querySelector(":scope > svg");
  if (!svg) continue;
  if (/nan|inf/.test([...svg.querySelectorAll("path")].map((p) => p.getAttribute("d")).join()))
    fault(title, "a coordinate is not finite");
  const titled = [...svg.querySelectorAll("text.axis")].filter((axis) => axis.textContent).length;
  if (titled !== 2 && !title.includes("radar")) fault(title, "an axis has no title");

  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].map((text) => ({
    text: text.firstChild?.textContent,
    box: text.getBoundingClientRect(),
  }));
  labels.forEach(({ text, box }, i) => {
    const beyond = Math.max(frame.left - box.left, box.right - frame.right,
                            frame.top - box.top, box.bottom - frame.bottom);
    if (beyond > 1) fault(title, `"${text}" is cut off`);
    for (const other of labels.slice(0, i))
      if (overlap(box, other.box)) fault(title, `"${text}" overlaps "${other.text}"`);
  });
}

if (document.querySelectorAll("script").length !== 1 || document.querySelector("img, a, link, iframe"))
  fault("page", "a name became markup");
if (document.querySelector("[src]:not([src^='data:']), [href]:not([href^='data:'])"))
  fault("page", "it needs another file");
document.body.textContent = `\n${lines.join("\n")}\naudited\n`;
