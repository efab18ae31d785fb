"use strict";
const byId = (id) => document.getElementById(id);

function showDetails(number) {
  const dialog = byId("details");
  const size = Number(dialog.dataset.chunk);
  const block = document.querySelectorAll('script[type="application/json"]')[Math.floor(number / size)];
  const fields = JSON.parse(block.textContent)[number % size];
  for (const element of dialog.querySelectorAll("[data-field]")) {
    element.textContent = fields[element.dataset.field] ?? "";
    element.parentElement.hidden = !element.textContent;
  }
  for (const fold of dialog.querySelectorAll("details")) fold.open = false;
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const cell = event.target.closest(".cell");
  if (cell) showDetails(Number(cell.value));
});

let index;

function makeIndex() {
  return [...document.querySelectorAll(".cards article")].map((card) => {
    const heading = card.querySelector("h3").textContent;
    const rows = [...card.querySelectorAll("tbody tr")].map((row) => {
      const about = `${heading} ${row.cells[0].textContent}`;
      const cells = [...row.querySelectorAll(".cell")];
      return { row, cells: cells.map((cell) => ({ cell, text: `${about} ${cell.title}`.toLowerCase() })) };
    });
    return { card, rows };
  });
}

function filter() {
  index ??= makeIndex();
  const words = byId("text").value.toLowerCase().split(/\s+/);
  const classes = [byId("verdict").value, ...["unexpected", "changed"].filter((id) => byId(id).checked)].filter(Boolean);
  let shown = 0;
  let total = 0;
  for (const { card, rows } of index) {
    const beforeCard = shown;
    for (const { row, cells } of rows) {
      const beforeRow = shown;
      for (const { cell, text } of cells) {
        const kept = classes.every((name) => cell.classList.contains(name)) && words.every((w) => text.includes(w));
        cell.classList.toggle("out", !kept);
        shown += kept;
        total += 1;
      }
      row.hidden = shown === beforeRow;
    }
    card.hidden = shown === beforeCard;
  }
  byId("count").textContent = shown === total ? "" : `${shown} of ${total} cells`;
}

if (byId("filters")) {
  byId("filters").hidden = false;
  byId("filters").addEventListener("input", filter);
}
