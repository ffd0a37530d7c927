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

// Feedback is saved in place, so that the page neither jumps nor reloads.
const fault = document.getElementById("fault");
// Tells the desk that two quick changes are this page's own, and no conflict.
const editor = crypto.getRandomValues(new Uint32Array(2)).join("-");
const edited = new WeakSet(); // Forms with typing that is not saved yet.
const unsent = new Set();
const queues = new Map();
const staleParts = new Set();
let unfinished = 0;
let started = 0;
let composing = Promise.resolve();

document.addEventListener("input", (event) => event.target.form && edited.add(event.target.form));

document.addEventListener("compositionstart", () => {
  composing = new Promise((resolve) => document.addEventListener("compositionend", resolve, { once: true }));
});

document.addEventListener("click", (event) => {
  // The second click of a double click would take the first one back.
  if (event.detail > 1 && event.target.closest("form[data-saves] button")) event.preventDefault();
  // The next page may be the report, which must show what was just marked.
  const link = event.target.closest("a[href]");
  if (link && unfinished && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    Promise.all(queues.values()).then((saved) => saved.every(Boolean) && location.assign(link.href));
  }
});

addEventListener("pagehide", () => unsent.forEach((send) => send()));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("saves" in form.dataset)) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  if (body.has("seen")) body.set("editor", editor);
  let request;
  const send = () => {
    unsent.delete(send);
    // A browser finishes such a request after the page is left, if it is small.
    const keepalive = body.toString().length < 20_000;
    return (request ??= fetch(form.action, { method: "POST", body, redirect: "manual", keepalive }));
  };
  // Changes to one thing keep their order. The others go at once.
  const subject = `${form.action} ${body.get("document") ?? body.get("id")}`;
  const wasEdited = edited.delete(form);
  if (!unfinished) fault.textContent = "";
  unfinished++;
  started++;
  unsent.add(send);
  const turn = queues.get(subject) ?? Promise.resolve();
  queues.set(subject, turn.then(() => save(send, form, event.submitter, wasEdited)));
});

async function save(send, form, button, wasEdited) {
  const response = await send().catch(() => null);
  const saved = response?.type === "opaqueredirect";
  if (!saved) {
    const cause = response && parse(await response.text().catch(() => "")).getElementById("cause");
    fault.textContent = `${fault.dataset.unsaved} ${cause?.textContent ?? ""}`;
    if (wasEdited) edited.add(form);
    if (response?.status === 409) form.dataset.conflict = "";
  } else if ("closes" in form.dataset) {
    form.closest("details").open = false;
  }
  if (form.dataset.saves && (saved || response?.status === 409)) {
    staleParts.add(form.dataset.saves);
  } else if (saved) {
    // A row of the work list stays put, or a second click would land on the next filing.
    button.setAttribute("aria-pressed", button.name === "accept");
    button.name = button.name === "accept" ? "retract" : "accept";
  }
  if (form.dataset.counted) staleParts.add(form.dataset.counted);
  if (--unfinished === 0) {
    queues.clear();
    if (staleParts.size) refresh().catch(() => {});
  }
  return saved;
}

function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

async function refresh() {
  const startedBefore = started;
  const response = await fetch(location.href);
  const page = parse(await response.text());
  await composing;
  // A later save brings a newer page.
  if (started !== startedBefore || !response.ok) return;
  const claimsOf = (root) => root.querySelector("[data-claims]")?.dataset.claims;
  if (claimsOf(page) !== claimsOf(document)) {
    // The new forms would speak for claims that the rest of the page does not show.
    replace(document.querySelector("main"), page.querySelector("main"));
    fault.textContent ||= fault.dataset.amended;
  } else {
    for (const id of staleParts) replace(document.getElementById(id), page.getElementById(id));
  }
  staleParts.clear();
}

// Swaps in the new part, and keeps what is typed, opened, scrolled and focused.
function replace(old, fresh) {
  if (!old || !fresh) return;
  const idOf = (element) => element.getAttribute("id") ?? element.querySelector("[id]")?.getAttribute("id");
  const twin = (element) => fresh.querySelector(`#${CSS.escape(idOf(element) ?? "none")}`);
  const focused = document.activeElement;
  const scrolled = [...old.querySelectorAll("[id][tabindex]")].map((each) => [twin(each), each.scrollLeft]);
  for (const details of old.querySelectorAll("details[id][open]")) twin(details)?.setAttribute("open", "");
  for (const form of old.querySelectorAll("form")) {
    const successor = edited.has(form) && twin(form)?.closest("form");
    if (!successor) continue;
    // The colleague's change is now on the page, so saving again is a choice.
    if ("conflict" in form.dataset) form.elements.seen?.replaceWith(successor.elements.seen);
    delete form.dataset.conflict;
    successor.replaceWith(form);
  }
  old.replaceWith(fresh);
  for (const [element, left] of scrolled) element?.scrollTo({ left });
  (focused.isConnected ? focused : focused.id && twin(focused))?.focus?.({ preventScroll: true });
}
