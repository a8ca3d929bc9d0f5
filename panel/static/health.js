// The pages come from the store alone, so they would look calm while nothing runs. /readyz knows better.

const PAUSE_MS = 5000;
const TIMEOUT_MS = 15000;

export async function watchHealth(banners) {
  for (;;) {
    if (!document.hidden) {
      const checks = await fetchChecks();
      const cause = banners.find((banner) => checks[banner.dataset.check] === false); // the rest follow from it
      for (const banner of banners) banner.hidden = banner !== cause;
    }
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
}

async function fetchChecks() {
  try {
    const response = await fetch("/readyz", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return (await response.json()).checks ?? {};
  } catch {
    return {};
  }
}
