// A service worker. While the gateway is away, a reload gets away.html in place of the browser's error page.
// It keeps only these files, and nothing of the record.

const FILES = ["away.html", "away.js", "drafts.js", "panel.css", "icon.svg"].map((name) => `/static/${name}`);

addEventListener("install", (event) => {
  skipWaiting();
  event.waitUntil(caches.open("away").then((cache) => cache.addAll(FILES)));
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const { request } = event;
  const spare = request.mode === "navigate" ? FILES[0] : new URL(request.url).pathname;
  if (request.method === "GET" && FILES.includes(spare)) {
    const kept = async (response) => (await caches.match(spare)) ?? response;
    const isAProxys = (response) => response.status >= 502 && !response.headers.has("Content-Security-Policy");
    event.respondWith(fetch(request).then((it) => (isAProxys(it) ? kept(it) : it), () => kept(Response.error())));
  }
});
