// The charts of nights. A pointer, a tap or the arrow keys pick a night, and the line under the chart describes it.

function setUpNightChart(figure) {
  const [chart, marks] = [figure.querySelector("svg"), [...figure.querySelectorAll("circle")]];
  let picked;

  function pick(mark) {
    picked?.classList.remove("current");
    picked = mark;
    mark?.classList.add("current");
    figure.querySelector(".picked").textContent = mark?.textContent ?? "";
  }

  function pickNearest({ clientX }) {
    const gap = (mark) => Math.abs((mark.getBoundingClientRect().left + mark.getBoundingClientRect().right) / 2 - clientX);
    pick([...marks].sort((a, b) => gap(a) - gap(b))[0]);
  }

  chart.addEventListener("pointermove", pickNearest);
  chart.addEventListener("click", pickNearest);
  chart.addEventListener("pointerleave", () => document.activeElement !== chart && pick());
  chart.addEventListener("focus", () => pick(picked ?? marks.at(-1)));
  chart.addEventListener("blur", () => pick());
  chart.addEventListener("keydown", (event) => {
    const at = marks.indexOf(picked);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: marks.length - 1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    pick(marks[to] ?? picked);
  });
}

document.querySelectorAll(".night").forEach(setUpNightChart);
