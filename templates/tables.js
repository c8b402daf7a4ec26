"use strict";
// A click on a heading sorts its table, and longer tables get a box that filters their rows.
const FEWEST_SEARCHED = 9;
const FEWEST_SCROLLED = 61;
const words = new Intl.Collator("en", { numeric: true });

// A cell such as "−1,234.5 (0.1 to 2)" or "< 1e−300" counts as its first number.
function numberIn(text) {
  return parseFloat(text.replaceAll("−", "-").replaceAll(",", "").replace(/^\s*<\s*/, ""));
}

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const byWords = (a, b) => sign * words.compare(text(a), text(b));
  const byNumber = (a, b) => {
    const [x, y] = [numberIn(text(a)), numberIn(text(b))];
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  };
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort(heading.classList.contains("number") ? byNumber : byWords));
}

function searchBox(rows) {
  const box = Object.assign(document.createElement("input"), { type: "search", placeholder: "Search this table" });
  box.setAttribute("aria-label", box.placeholder);
  box.addEventListener("input", () => {
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(box.value.trim().toLowerCase());
  });
  return box;
}

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  const frame = document.createElement("div");
  frame.className = rows.length >= FEWEST_SCROLLED ? "table long" : "table";
  table.replaceWith(frame);
  frame.append(table);
  if (rows.length >= FEWEST_SEARCHED) frame.before(searchBox(rows));
  for (const heading of rows.length > 1 ? table.tHead.rows[0].cells : []) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}
