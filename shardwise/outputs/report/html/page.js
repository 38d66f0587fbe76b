// Copy buttons, links, keys and printing.

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP, or in a sandboxed frame, has no clipboard.
    source.hidden = false;
    getSelection().selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

// The page does not hold its own folder, so that it can be moved. Its address tells, or a notebook's frame does.
// A web server's address, a Windows path and a name that is not UTF-8 do not say what a shell would call it.
function ownFolder() {
  if (location.protocol === "about:") return window.name;
  if (location.protocol !== "file:" || location.host || /^\/\w:/.test(location.pathname)) return "";
  try {
    return decodeURIComponent(location.pathname.replace(/\/[^/]*$/, ""));
  } catch {
    return "";
  }
}

function placeFixCommand(code, folder) {
  if (!code || !folder || /\p{C}/u.test(folder)) return;
  const [, start, out] = code.textContent.match(/^(.*?) --config fix\.yaml --out (.*)$/);
  // The copy goes beside the page, or if the page is inside an input, beside that.
  const inputs = code.closest(".remedy").dataset.inputs.split("\n").map((input) => input.replace(/\/$/, ""));
  const around = inputs.find((input) => input && `${folder}/`.startsWith(`${input}/`));
  const target = !out.includes("/") && folder.startsWith("/") ? shellWord(around ? `${around}-${out}` : `${folder}/${out}`) : out;
  code.textContent = `${start} --config ${shellWord(`${folder}/fix.yaml`)} --out ${target}`;
  document.getElementById("fix-folder").remove();
}

placeFixCommand(document.getElementById("fix-command"), ownFolder());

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
  if (event.key !== "/" || !search || event.target.matches("[type=search]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
