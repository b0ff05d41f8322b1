// Regions marked `data-live` poll their page. An update never closes what the reader opened, moves the scroll or
// interrupts typing: folds are matched by the nearest id above them, and a form that holds input takes `hx-preserve`.

const lastSeen = new Map();
const FOLLOWED = "details, summary, a, button, .table";
let pointerDown = false;

const isLive = (event) => event.detail.requestConfig?.elt.matches("[data-live]");

// Names each element by its nearest id and its place among those of its kind under that id.
function byPlace(region) {
  const places = new Map();
  const counts = new Map();
  for (const element of region.querySelectorAll(FOLLOWED)) {
    const kind = `${element.closest("[id]").id} ${element.tagName}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    places.set(`${kind} ${counts.get(kind)}`, element);
  }
  return places;
}

function isInUse(region) {
  const selection = getSelection();
  const selecting = !selection.isCollapsed && region.contains(selection.anchorNode);
  const active = document.activeElement;
  return pointerDown || selecting || (region.contains(active) && active.matches("input, textarea, select"));
}

function keepState(region) {
  const before = [...byPlace(region)].map(([place, element]) => ({
    place,
    open: element.open,
    scrollLeft: element.scrollLeft,
    focused: element === document.activeElement,
  }));
  const { scrollX, scrollY } = window;
  const restore = () => {
    const after = byPlace(document.getElementById(region.id));
    for (const { place, open } of before) if (open !== undefined && after.has(place)) after.get(place).open = open;
    for (const { place, scrollLeft, focused } of before) {
      if (scrollLeft) after.get(place)?.scrollTo(scrollLeft, 0);
      if (focused) after.get(place)?.focus({ preventScroll: true });
    }
    scrollTo(scrollX, scrollY);
  };
  document.addEventListener("htmx:afterSwap", restore, { once: true });
}

function showConnection(text) {
  Object.assign(document.getElementById("connection") ?? {}, { textContent: text, hidden: !text });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isLive(event) && document.hidden) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", (event) => {
  if (!isLive(event) || !event.detail.shouldSwap) return;
  const region = event.detail.target;
  // CSRF tokens are masked anew in every response.
  const content = event.detail.serverResponse.replace(/\b[A-Za-z0-9]{64}\b/g, "");
  if (content === lastSeen.get(region.id) || isInUse(region)) {
    event.detail.shouldSwap = false;
    return;
  }
  lastSeen.set(region.id, content);
  keepState(region);
});

document.addEventListener("htmx:afterRequest", (event) => {
  const { status } = event.detail.xhr;
  if (status === 401) showConnection("You are signed out. Sign in again in another tab, and this page carries on.");
  else if (isLive(event)) showConnection(status === 200 ? "" : "This page is not updating: Callsheet cannot be reached, or this is gone.");
});

addEventListener("pointerdown", () => (pointerDown = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pointerDown = false));
