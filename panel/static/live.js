// Keeps a page current by fetching it again and changing only what differs.
// It never touches a form, and never removes or moves what is under the pointer or has the focus.

import { inUse, withoutMoving } from "./steady.js";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 15000;

export const IN_THIS_LANGUAGE = { "Threadwork-Language": document.documentElement.lang };
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export async function keepCurrent(main) {
  const [offline, held] = ["offline", "held"].map((id) => document.getElementById(id));
  let latest = null;
  const update = () => mergeChildren(main, latest.querySelector("main").cloneNode(true));
  held.addEventListener("click", () => {
    main.focus({ preventScroll: true });
    update();
    held.hidden = true;
  });
  for (;;) {
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    if (document.hidden) continue;
    const page = await fetchPage(location.href);
    offline.hidden = page !== null;
    if (page) {
      latest = page;
      document.title = page.title;
      held.hidden = withoutMoving(main, update);
    }
  }
}

export async function fetchPage(address) {
  try {
    const response = await fetch(address, { headers: IN_THIS_LANGUAGE, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return response.ok ? parse(await response.text()) : null;
  } catch {
    return null;
  }
}

// The space between two rows goes with the next one.
const kindOf = (node) => `${node.nodeName}#${node.id ?? node.nextSibling?.id ?? ""}`;
const precedes = (one, other) => one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
const hasDraft = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value);

function merge(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.nodeName === "FORM" || old.loaded) {
    old.classList.remove("stale"); // a form keeps its draft and its idempotency key
  } else if (!old.isEqualNode(fresh)) {
    if (old.nodeName === "DETAILS") fresh.open = old.open; // as the reader left it
    for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    mergeChildren(old, fresh);
  }
}

function mergeChildren(old, fresh) {
  const unmatched = Map.groupBy(old.childNodes, kindOf);
  const placed = [];
  for (const wanted of [...fresh.childNodes]) {
    const kept = unmatched.get(kindOf(wanted))?.shift();
    const previous = placed.at(-1);
    const early = kept && previous && precedes(kept, previous);
    if (kept) merge(kept, wanted);
    // A node that is moved loses the focus, so the others go round it.
    if (early && inUse(kept)) kept.before(...placed.filter((node) => precedes(kept, node) && !inUse(node)));
    else if (!kept || early) old.insertBefore(kept ?? wanted, previous ? previous.nextSibling : old.firstChild);
    placed.push(kept ?? wanted);
  }
  for (const node of [...unmatched.values()].flat()) {
    if (inUse(node) || hasDraft(node)) node.classList.add("stale");
    else node.remove();
  }
}
