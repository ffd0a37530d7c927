// Comforts only: every page works without this file.
"use strict";

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) window.print();
});

// Enter searches, except while it confirms a word in an input method.
document.addEventListener("keydown", (event) => {
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key === "Enter" && !event.shiftKey && !composing && event.target.matches(".query textarea")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

// Feedback is saved in place and in the order of the clicks, so that the page neither jumps nor reloads.
let saving = Promise.resolve();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.saves) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  saving = saving.then(() => save(form.action, body, form.dataset.saves, event.submitter?.id));
});

async function save(url, body, partId, buttonId) {
  const fault = document.getElementById("fault");
  try {
    const response = await fetch(url, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) {
      fault.textContent = `${fault.dataset.unsaved} ${page.getElementById("cause")?.textContent ?? ""}`;
      return;
    }
    fault.textContent = "";
    document.getElementById(partId).replaceWith(page.getElementById(partId));
    if (buttonId) document.getElementById(buttonId)?.focus({ preventScroll: true });
  } catch {
    fault.textContent = fault.dataset.unsaved;
  }
}
