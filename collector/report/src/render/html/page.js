"use strict";

document.getElementById("copy")?.addEventListener("click", async ({ target: button }) => {
  const markdown = document.getElementById("markdown");
  try {
    await navigator.clipboard.writeText(markdown.value);
    button.textContent = "Copied";
  } catch {
    // The browser may deny the clipboard, but the user can still copy a selection.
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
    const stops = [...document.querySelectorAll("summary, a.row")].filter((stop) => stop.checkVisibility());
    const next = stops.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1);
    stops[Math.max(next, 0)]?.focus();
  }
});
