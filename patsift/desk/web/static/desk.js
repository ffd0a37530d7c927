// Conveniences only: every page works without this file.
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
  if (!("saves" in form.dataset)) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  saving = saving.then(() => save(form.action, body, form.dataset.saves, event.submitter));
});

async function save(url, body, partId, button) {
  const fault = document.getElementById("fault");
  try {
    const response = await fetch(url, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) {
      fault.textContent = `${fault.dataset.unsaved} ${page.getElementById("cause")?.textContent ?? ""}`;
      return;
    }
    fault.textContent = "";
    if (partId) {
      document.getElementById(partId).replaceWith(page.getElementById(partId));
      if (button?.id) document.getElementById(button.id)?.focus({ preventScroll: true });
    } else {
      // A row of the work list stays put, or a second click would land on the next filing.
      button.setAttribute("aria-pressed", body.has("accept"));
      button.name = body.has("accept") ? "retract" : "accept";
    }
  } catch {
    fault.textContent = fault.dataset.unsaved;
  }
}
