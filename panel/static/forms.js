// Sends forms without leaving the page, so that a failure is a banner and the form stays as it was.

import { forgetDraft } from "./drafts.js";
import { IN_THIS_LANGUAGE, parse } from "./live.js";

const banner = document.getElementById("unsent");

export function sendFormsInPlace() {
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.method !== "post" || "plain" in form.dataset) return;
    event.preventDefault();
    if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
    form.ariaBusy = "true";
    banner.hidden = true;
    const problem = tooMuchAttached(form) ?? (await send(form, event.submitter));
    form.ariaBusy = null;
    banner.textContent = problem ?? "";
    banner.hidden = !problem;
  });
}

function tooMuchAttached(form) {
  const input = form.querySelector("input[type=file]");
  const bytes = [...(input?.files ?? [])].reduce((sum, file) => sum + file.size, 0);
  if (input && (input.files.length > input.dataset.count || bytes > input.dataset.bytes)) return input.dataset.over;
}

// Gives the problem, if there is one.
async function send(form, submitter) {
  const data = new FormData(form, submitter);
  const body = form.enctype.startsWith("multipart/") ? data : new URLSearchParams(data);
  try {
    const response = await fetch(form.action, { method: "POST", body, headers: IN_THIS_LANGUAGE });
    if (response.status === 401) return banner.dataset.signedOut;
    if (!response.redirected) {
      const text = await response.text();
      const plain = response.headers.get("content-type")?.startsWith("text/plain");
      return plain ? text : (parse(text).getElementById("refusal")?.textContent ?? banner.dataset.away);
    }
    forgetDraft(form);
    show(new URL(response.url), Boolean(form.closest("#talk")));
  } catch {
    return banner.dataset.away;
  }
}

function show(url, atTheEnd) {
  const same = url.pathname + url.search === location.pathname + location.search;
  if (atTheEnd) url.hash = "follow-up";
  if (same) location.reload();
  else location.assign(url);
}
