import { watchHealth } from "./health.js";
import { keepCurrent, showLocalTimes } from "./live.js";

const glossary = document.getElementById("glossary");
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

document.getElementById("help").addEventListener("click", () => glossary.showModal());

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
  } else if (event.key === "?") {
    glossary.showModal();
  } else if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
});

addEventListener("hashchange", signInByLink);
signInByLink();
showLocalTimes(document);
if ("live" in main.dataset) keepCurrent(main);
if (banners.length) watchHealth(banners);
