// Changes a page so that what a person points at, and what has the focus, stays where it is on the screen.

const CONTROLS = "a, button, summary, input, select, textarea, label, .rows > li";
const EVERYTHING = { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true };

let anchors = [];

export const inUse = (node) => node.contains(document.activeElement) || anchors.some((it) => node.contains(it));

// The page scrolls to make up for the change. Where that cannot work, the change is taken back, and this gives false.
export function withoutMoving(main, change) {
  const pointedAt = [...main.querySelectorAll(":hover")].at(-1)?.closest(CONTROLS);
  anchors = [pointedAt, document.activeElement].filter((it) => it && it !== main && main.contains(it) && onScreen(it));
  const before = anchors.map(lookOf);
  const [scrolled, height] = [scrollY, document.body.style.minHeight];
  const observer = new MutationObserver(() => {});
  observer.observe(main, EVERYTHING);
  change();
  const changes = observer.takeRecords();
  observer.disconnect();
  if (anchors.length && changes.length) scrollTo(scrollX, withRoomFor(lookOf(anchors[0]).top - before[0].top + scrollY));
  const steady = anchors.every((anchor, index) => isSame(lookOf(anchor), before[index]));
  if (!steady) {
    changes.reverse().forEach(undo);
    document.body.style.minHeight = height;
    scrollTo(scrollX, scrolled);
  }
  anchors = [];
  return steady;
}

function onScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// A link without an id may be made to lead elsewhere, which is as bad as moving it.
function lookOf(element) {
  const { top, left } = element.getBoundingClientRect();
  return { top, left, target: element.id ? null : element.getAttribute("href") };
}

const isSame = (one, other) =>
  Math.abs(one.top - other.top) < 1 && Math.abs(one.left - other.left) < 1 && one.target === other.target;

function withRoomFor(position) {
  const lacking = position + innerHeight > document.documentElement.scrollHeight;
  if (lacking) document.body.style.minHeight = `${Math.ceil(position + innerHeight)}px`;
  return position;
}

function undo({ type, target, oldValue, attributeName, addedNodes, removedNodes, nextSibling }) {
  if (type === "characterData") target.nodeValue = oldValue;
  else if (type === "attributes" && oldValue === null) target.removeAttribute(attributeName);
  else if (type === "attributes") target.setAttribute(attributeName, oldValue);
  for (const node of addedNodes) node.remove();
  for (const node of removedNodes) target.insertBefore(node, nextSibling);
}
