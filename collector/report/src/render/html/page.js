"use strict";

const POLL_MS = 2000;

document.getElementById("copy")?.addEventListener("click", async ({ target: button }) => {
  const markdown = document.getElementById("markdown");
  try {
    await navigator.clipboard.writeText(markdown.value);
    button.textContent = "Copied";
  } catch {
    // The browser may deny the clipboard, but the user can still copy a selection.
    document.getElementById("refusal").hidden = false;
    markdown.closest("details").open = true;
    markdown.focus();
    markdown.select();
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && document.getElementById("search")) {
    event.preventDefault();
    document.getElementById("search").focus();
  } else if (event.key === "j" || event.key === "k") {
    // The focus may be on something between two stops, such as a link that Tab led to.
    const side = event.key === "j" ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const isOnThatSide = (stop) => document.activeElement.compareDocumentPosition(stop) & side;
    const stops = [...document.querySelectorAll("summary, a.row")].filter(isOnThatSide);
    stops[event.key === "j" ? "find" : "findLast"]((stop) => stop.checkVisibility())?.focus();
  }
});

// After Back, a browser would show what was typed last above the rows of the earlier search.
// On a new page the user may be typing already.
addEventListener("pageshow", ({ persisted }) => {
  const isBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (isBack) setTimeout(() => document.querySelector("form")?.reset());
});

/** Replaces the parts of a list that new reports change, and leaves the search form and the focus as they are. */
async function refresh() {
  const results = document.getElementById("results");
  const text = async (address) => (await fetch(address)).text();
  if (document.hidden || (await text(results.dataset.source)) === results.dataset.state) return;
  const fresh = new DOMParser().parseFromString(await text(location.href), "text/html");
  if (!fresh.getElementById("results")) return;
  const focused = results.contains(document.activeElement) && document.activeElement.closest("tr")?.id;
  for (const id of ["heading", "results"]) document.getElementById(id).replaceWith(fresh.getElementById(id));
  if (focused) document.getElementById(focused)?.querySelector("a").focus({ preventScroll: true });
}

async function poll() {
  // The server may be stopped, or a tunnel to it be down for a while.
  await refresh().catch(() => {});
  setTimeout(poll, POLL_MS);
}
if (document.getElementById("results")) setTimeout(poll, POLL_MS);
