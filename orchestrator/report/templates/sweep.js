"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const order = new Intl.Collator("en", { numeric: true }).compare;

const texts = new Map(all("tbody tr").map((row) => {
  const shown = all(":scope > :not(.found), .found > p", row);
  return [row, shown.map((each) => each.textContent).join(" ").toLowerCase()];
}));

function filter() {
  const words = byId("text").value.toLowerCase().split(/\s+/);
  const state = byId("state").value;
  let shown = 0;
  for (const [row, text] of texts) {
    row.hidden = Boolean(state && row.dataset.state !== state) || !words.every((word) => text.includes(word));
    shown += !row.hidden;
  }
  for (const section of all(".issues")) section.hidden = !section.querySelector("tbody tr:not([hidden])");
  byId("count").textContent = shown === texts.size ? "" : `${shown} of ${texts.size} issues`;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const key = (row) => row.cells[heading.cellIndex].textContent;
  for (const other of all("[aria-sort]", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  table.tBodies[0].append(...all("tbody tr", table).sort((one, other) => sign * order(key(one), key(other))));
}

async function copy(button) {
  const reply = button.parentElement.querySelector(".reply");
  try {
    await navigator.clipboard.writeText(reply.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served without TLS has no clipboard.
    reply.parentElement.open = true;
    getSelection().selectAllChildren(reply);
    button.textContent = "Selected, for you to copy";
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("thead button")) sortBy(target.parentElement);
  if (target.matches(".copy")) copy(target);
  if (target.matches('a[href^="#"]') && document.querySelector(target.hash).hidden) {
    byId("text").value = byId("state").value = "";
    filter();
  }
});

for (const control of all("#filters, .copy")) control.hidden = false;
byId("filters").addEventListener("input", filter);
filter();
