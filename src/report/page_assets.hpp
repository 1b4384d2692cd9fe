#pragma once

// The style sheet and the script that every page carries. A page can be read in full without the script.

#include <string_view>

namespace archcast::report {

inline constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { line-height: 1.2 }
h2 { margin-top: 1.8em; border-bottom: 1px solid #8884 }
p, dl { max-width: 56em }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .4em 1.4em }
dt { font-weight: 600 }
dd { margin: 0 }
@media (max-width: 600px) { dl { display: block } dd { margin-bottom: .6em } h1 { font-size: 1.5em } }
.warning { border-left: 4px solid #e0802b; padding: .3em .8em; background: #e0802b1a }
svg { max-width: 100%; height: auto; vertical-align: top; margin: .6em 0 }
body > svg, details > svg, .explorer svg { margin-right: 1em; max-width: calc(100% - 1em) }
.wide svg { max-width: none }
.wide, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1em 0 }
th, td { padding: .2em .8em; text-align: right; border-bottom: 1px solid #8883; white-space: nowrap }
.name { text-align: left }
th button { all: unset; cursor: pointer }
th button:focus-visible { outline: 2px solid #3569b5 }
th[aria-sort=ascending] button::after { content: " ▲" }
th[aria-sort=descending] button::after { content: " ▼" }
summary { cursor: pointer; margin: .6em 0 }
figure { display: inline-block; vertical-align: top; max-width: 100%; margin: .6em 2em .6em 0 }
figure[hidden] { display: none }
figcaption { font-weight: 600; max-width: 30em }
figure p { margin: 0 }
.explorer { display: flex; flex-wrap: wrap; align-items: flex-start }
.explorer > div { max-width: 100% }
.charts { width: 480px }
@media (min-width: 900px) { .charts + div { position: sticky; top: 0 } }
circle[data-drawing] { cursor: pointer; stroke: Canvas }
circle.shown { stroke: CanvasText; stroke-width: 2.5 }
tr.shown { background: #8882 }
)css";

inline constexpr std::string_view page_script = R"js(
function addButton(parent, text, onClick) {
  const button = parent.appendChild(document.createElement("button"));
  button.textContent = text;
  button.addEventListener("click", () => onClick(button));
}

// Cells that start with a number go by that, and come before all others in either direction.
function sortRows(header) {
  const table = header.closest("table");
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const textOf = (row) => row.cells[header.cellIndex].textContent;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [parseFloat(textOf(first)), parseFloat(textOf(second))];
    if (isNaN(a) !== isNaN(b)) return isNaN(a) ? 1 : -1;
    return sign * (a - b || textOf(first).localeCompare(textOf(second), "en", { numeric: true }));
  });
  for (const row of rows) table.tBodies[0].append(row);
}

// Cells are separated by tabs. One that a spreadsheet would run as a formula gets a leading apostrophe.
async function copyRow(row, button) {
  const asText = (text) => (/^\s*[=+\-@]/.test(text) && isNaN(text) ? "'" + text : text);
  const cells = [...row.cells].slice(1).map((cell) => asText(cell.textContent.replace(/[\t\n]/g, " ")));
  try {
    await navigator.clipboard.writeText(cells.join("\t"));
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not allowed";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const table of document.querySelectorAll("table")) {
  for (const header of table.tHead.rows[0].cells) {
    const name = header.textContent;
    header.textContent = "";
    addButton(header, name, () => sortRows(header));
  }
  table.tHead.rows[0].insertCell(0);
  for (const row of table.tBodies[0].rows) addButton(row.insertCell(0), "Copy", (button) => copyRow(row, button));
}

function showDrawing(event) {
  const number = event.target.closest("[data-drawing]")?.dataset.drawing;
  if (number === undefined) return;
  document.querySelectorAll(".explorer figure").forEach((figure, at) => (figure.hidden = at !== Number(number)));
  for (const mark of document.querySelectorAll("[data-drawing]"))
    mark.classList.toggle("shown", mark.dataset.drawing === number);
}
document.body.addEventListener("mouseover", showDrawing);
document.body.addEventListener("focusin", showDrawing);
)js";

}  // namespace archcast::report
