// Pictures: the places of boxes' labels, and the dialog that enlarges one.

const enlarged = document.getElementById("enlarged");

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// A label stays within its image, at its box's corner or a line or two off. Those at fault come first, and so get their place.
function placeLabels(drawing) {
  const frame = drawing.getBoundingClientRect();
  if (!frame.width) return;
  const labels = [...drawing.querySelectorAll("text")];
  for (const label of labels) label.removeAttribute("transform");
  const taken = [];
  const within = (start, size, low, high) => Math.max(Math.min(start, high - size), low);
  for (const [label, at] of labels.map((label) => [label, label.getBoundingClientRect()])) {
    const left = within(at.left + 3, at.width, frame.left, frame.right);
    const tops = [1, 0, 2, 3].map((line) => within(at.top + line * at.height, at.height, frame.top, frame.bottom));
    const free = tops.map((top) => new DOMRect(left, top, at.width, at.height)).find((place) => !taken.some((other) => overlap(place, other)));
    label.setAttribute("visibility", free ? "visible" : "hidden");
    if (!free) continue;
    label.setAttribute("transform", `translate(${free.left - at.left} ${free.top - at.top})`);
    taken.push(free);
  }
  const note = drawing.parentNode.querySelector(".crowded");
  note.hidden = taken.length === labels.length;
  note.textContent = `${counted(labels.length - taken.length, "label")} hidden`;
}

const labelPlacer = new ResizeObserver((entries) => entries.forEach(({ target }) => placeLabels(target.querySelector("svg"))));

function enlarge(button) {
  const image = button.querySelector("img");
  const frame = html("div", { class: "frame" }, [...button.cloneNode(true).children]);
  frame.style.setProperty("--aspect", image.getAttribute("width") / image.getAttribute("height"));
  enlarged.querySelector("figure").replaceChildren(frame, button.closest("figure").querySelector("figcaption").cloneNode(true));
  enlarged.showModal();
  if (frame.querySelector("svg")) labelPlacer.observe(frame);
}

for (const button of document.querySelectorAll("button.frame")) {
  button.addEventListener("click", () => enlarge(button));
  if (button.querySelector("svg")) labelPlacer.observe(button);
}
enlarged.addEventListener("click", () => getSelection().isCollapsed && enlarged.close());
enlarged.querySelector("button").addEventListener("click", () => enlarged.close());
