import { restoreDrafts } from "./drafts.js";
import { sendFormsInPlace } from "./forms.js";
import { watchHealth } from "./health.js";
import { fetchPage, keepCurrent } from "./live.js";

const glossary = document.querySelector("dialog#glossary");
const main = document.querySelector("main");
const banners = [...document.querySelectorAll("[data-check]")];

function signInByLink() {
  const pass = new URLSearchParams(location.hash.slice(1)).get("pass");
  if (!pass) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("signin");
  if (form) {
    form.elements.secret.value = pass;
    form.submit();
  }
}

// An agent's models are a group under its name, and the first agent is the default.
function offerOnlyTheAgentsModels() {
  const { agent, model } = document.getElementById("start")?.elements ?? {};
  for (const group of model?.querySelectorAll("optgroup") ?? []) {
    group.hidden = group.disabled = group.label !== (agent.value || agent.options[1].value);
    if (group.hidden && group.contains(model.selectedOptions[0])) model.value = "";
  }
}

async function unfold({ target: details }) {
  if (!details.open || !details.dataset.from || details.loaded) return;
  const transcript = (await fetchPage(details.dataset.from))?.querySelector(".transcript");
  if (transcript) details.querySelector(".transcript").replaceWith(transcript);
  details.loaded = Boolean(transcript);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/glossary']");
  if (!link || !glossary || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  glossary.showModal();
  if (link.hash) glossary.querySelector(link.hash).focus();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  } else if (event.key === "?") {
    glossary?.showModal();
  } else if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("toggle", unfold, true);
document.addEventListener("change", offerOnlyTheAgentsModels);
addEventListener("hashchange", signInByLink);
signInByLink();
restoreDrafts();
offerOnlyTheAgentsModels();
sendFormsInPlace();
if ("live" in main.dataset) keepCurrent(main);
if (banners.length) {
  watchHealth(banners);
  navigator.serviceWorker?.register("/offline.js"); // there is none on plain HTTP, except on this machine
}
