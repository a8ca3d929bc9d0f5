// Keeps a page current by fetching it again and changing only what differs.
// It never touches a form, and never removes or moves what a person is using.

const PAUSE_MS = 2000;
const TIMEOUT_MS = 15000;
const CLOCK = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

export function showLocalTimes(root) {
  const format = new Intl.DateTimeFormat(document.documentElement.lang, CLOCK);
  for (const time of root.querySelectorAll("time[data-clock]")) time.textContent = format.format(new Date(time.dateTime));
}

export async function keepCurrent(main) {
  const offline = document.getElementById("offline");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    if (document.hidden) continue;
    const page = await fetchPage();
    offline.hidden = page !== null;
    if (page) {
      showLocalTimes(page);
      document.title = page.title;
      mergeChildren(main, page.querySelector("main"));
    }
  }
}

async function fetchPage() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
  } catch {
    return null;
  }
}

const kindOf = (node) => `${node.nodeName}#${node.id ?? ""}`;
const hasFocus = (node) => node.contains(document.activeElement);
const hasDraft = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value);

function merge(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.nodeName === "FORM") {
    old.classList.remove("stale"); // it keeps its draft and its idempotency key
  } else {
    for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    mergeChildren(old, fresh);
  }
}

function mergeChildren(old, fresh) {
  const unmatched = Map.groupBy(old.childNodes, kindOf);
  let previous = null;
  for (const wanted of [...fresh.childNodes]) {
    const kept = unmatched.get(kindOf(wanted))?.shift();
    const node = kept ?? wanted;
    const early = kept && previous && previous.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_PRECEDING;
    if (kept) merge(kept, wanted);
    if (!kept || (early && !hasFocus(kept))) old.insertBefore(node, previous ? previous.nextSibling : old.firstChild);
    if (!(early && hasFocus(kept))) previous = node;
  }
  for (const node of [...unmatched.values()].flat()) {
    if (hasFocus(node) || hasDraft(node)) node.classList.add("stale");
    else node.remove();
  }
}
