// Keyboard shortcuts. Every page works without this file.
"use strict";

function move(step) {
  const rows = [...document.querySelectorAll("a.row")];
  const index = rows.indexOf(document.activeElement);
  rows[index < 0 ? 0 : index + step]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "j" || event.key === "k") return move(event.key === "j" ? 1 : -1);
  const target = [...document.querySelectorAll("[data-key]")].find(
    (element) => element.dataset.key === event.key,
  );
  if (!target || event.repeat) return;
  event.preventDefault();
  // A label is published, so one stray key only picks the button and Enter confirms it.
  if (target.matches("a")) target.click();
  else target.focus();
});

// A double click would post twice, and the second post would be refused as out of date.
for (const form of document.querySelectorAll("form.labelling")) {
  let posted = false;
  window.addEventListener("pageshow", () => (posted = false));
  form.addEventListener("submit", (event) => {
    if (posted) event.preventDefault();
    posted = true;
  });
}

for (const pane of document.querySelectorAll(".pane .body")) {
  const shown = [...pane.querySelectorAll("mark")].filter((mark) => mark.checkVisibility());
  const first = shown.find((mark) => mark.matches(".fault")) ?? shown[0];
  const mark = (first ?? pane.querySelector(".answer"))?.getBoundingClientRect();
  const frame = pane.getBoundingClientRect();
  if (mark && mark.bottom > frame.bottom) pane.scrollTop = mark.top - frame.top - frame.height / 4;
}
