// Copy buttons, links, keys and printing.

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP, or in a sandboxed frame, has no clipboard.
    getSelection().selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  const target = document.querySelector(link.hash);
  // Not every browser unfolds the findings that hide a link's target.
  target.closest("details")?.setAttribute("open", "");
  if (location.protocol !== "about:") return;
  // In a notebook's frame, a link would be taken as one into the notebook.
  event.preventDefault();
  target.scrollIntoView();
});

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not(.meaning, [open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
