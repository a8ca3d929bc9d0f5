import { draftedTexts } from "./drafts.js";

const PAUSE_MS = 2000;

for (const text of draftedTexts()) {
  const shown = Object.assign(document.createElement("p"), { className: "card text", textContent: text });
  document.querySelector("main").append(shown);
}

setInterval(async () => {
  const response = await fetch("/offline.js", { cache: "no-store" }).catch(() => null);
  if (response?.ok) location.reload();
}, PAUSE_MS);
