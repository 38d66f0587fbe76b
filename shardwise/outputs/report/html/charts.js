// Draws histograms and rows of values. Text reaches the page only as text nodes and attribute values.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const WHOLE = 10000; // As in charts.py.
const LEVELS = 100; // As in positions.py.
const hiddenSeries = new Set();

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 12 });

function number(value) {
  if (typeof value === "bigint") return value.toLocaleString("en");
  const size = Math.abs(value);
  return size >= 1e19 || (size && size < 1e-4) ? Number(value.toPrecision(12)).toExponential() : digits.format(value + 0);
}

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// It is 0% or 100% only when that is exact.
function percent(part, whole) {
  if (!part || part === whole) return part ? "100%" : "0%";
  return part * 1000 < whole ? "<0.1%" : `${Math.min((100 * part) / whole, 99.9).toFixed(1)}%`;
}

// The series that are switched on and have something in this list, each with its item.
function drawn(items) {
  return data.series.map((series, at) => ({ series, at, item: items[at] })).filter(({ at, item }) => item && !hiddenSeries.has(at));
}

// The first series is filled, and the others are lines over it.
function seriesClass(at) {
  const { colour, isBaseline } = data.series[at];
  return `series colour-${colour} ${at ? "line" : "solid"}${isBaseline ? " dashed" : ""}`;
}

function swatch(at) {
  const mark = at ? svg("path", { d: "M0 5H18" }) : svg("rect", { width: 18, height: 10 });
  return svg("svg", { class: `swatch ${seriesClass(at)}`, viewBox: "0 0 18 10", "aria-hidden": true }, mark);
}

// Each bin's least and greatest value, as charts.py has them. Integers are BigInts, which stay exact.
function binRanges(chart, count) {
  const [low, high] = [chart.low, chart.high].map(chart.integers ? BigInt : Number);
  const edge = (bin) => {
    if (chart.integers) return low + (BigInt(bin) * (high - low + 1n)) / BigInt(count);
    const value = low + (bin * (high - low)) / count;
    return Math.abs(value) < (high - low) * 1e-9 ? 0 : value;
  };
  return Array.from({ length: count }, (_, bin) => [edge(bin), chart.integers ? edge(bin + 1) - 1n : edge(bin + 1)]);
}

function binLabel(chart, ranges, bin) {
  const [low, high] = ranges[bin].map(number);
  if (bin === 0 && chart.open[0]) return `up to ${high}`;
  if (bin === ranges.length - 1 && chart.open[1]) return `${low} or more`;
  return low === high ? low : `${low} to ${high}`;
}

function histogram(chart, height) {
  const sides = drawn(chart.shares);
  if (!sides.length) return null;
  const ranges = binRanges(chart, sides[0].item.length);
  // A bin of integers may hold one more of them than its neighbour, and must not look fuller for that.
  const widths = ranges.map(([low, high]) => (chart.integers ? Number(high - low) + 1 : 1));
  const densities = sides.map(({ item }) => item.map((share, bin) => share / widths[bin]));
  const peak = Math.max(...densities.flat());
  const top = (density) => height - (density && Math.max((density / peak) * (height - 2), 1));
  const marks = sides.map(({ at }, side) => {
    const bar = (density, bin) => (density ? `M${bin + 0.06} ${height}V${top(density)}h0.88V${height}z` : "");
    const step = (density, bin) => `${bin ? "V" : "M0 "}${top(density)}h1`;
    return svg("path", { class: seriesClass(at), d: densities[side].map(at ? step : bar).join("") });
  });
  const tips = ranges.map((_, bin) => {
    const shares = sides.map(({ series, item }) => `${sides.length > 1 ? `${series.label} ` : ""}${percent(item[bin], WHOLE)}`);
    return `${binLabel(chart, ranges, bin)}: ${shares.join(", ")}`;
  });
  const areas = tips.map((tip, bin) => svg("rect", { class: "bin", x: bin, width: 1, height }, svg("title", {}, tip)));
  const ends = [`${chart.open[0] ? "≤ " : ""}${number(ranges[0][0])}`, `${number(ranges.at(-1)[1])}${chart.open[1] ? "+" : ""}`];
  return plot(ranges.length, height, tips.join("; "), [...marks, ...areas], ends);
}

function plot(width, height, label, marks, ends) {
  const box = { viewBox: `0 0 ${width} ${height}`, height, preserveAspectRatio: "none", role: "img", "aria-label": label };
  return html("figure", { class: "histogram" }, svg("svg", box, marks), html("figcaption", {}, ends.map((end) => html("span", {}, end))));
}

// A row for each label, from `start` to `end`. In detail, every series has its share, and a lone one its count too.
function valueRows(rows, { start = 0, end = Infinity, inDetail = false, hasBars = true, hasZeros = true }) {
  const sides = drawn(rows.counts);
  if (!sides.length) return null;
  const peak = Math.max(...sides.flatMap(({ at, item }) => item.map((count) => count / rows.totals[at]))) || 1;
  const columns = inDetail ? sides : sides.slice(0, 1);
  const labels = (columns.length === 1 && rows.own?.[columns[0].at]) || rows.labels;
  const lines = labels.map((label, row) => {
    if (!hasZeros && !columns.some(({ item }) => item[row])) return null;
    const marks = sides.map(({ at, item }) => {
      const reach = item[row] && Math.max((99 * item[row]) / rows.totals[at] / peak, 1.5);
      return item[row] !== null && svg("path", { class: seriesClass(at), d: at ? `M${reach} 0v14` : `M0 3h${reach}v8H0z` });
    });
    const cells = columns.map(({ at, item }) => (item[row] === null ? "rare" : percent(item[row], rows.totals[at])));
    if (inDetail && data.series.length === 1) cells.push(number(sides[0].item[row]));
    return html(
      "tr",
      {},
      html("th", { scope: "row", title: label }, label || html("em", {}, "empty")),
      hasBars && html("td", { class: "bar" }, svg("svg", { viewBox: "0 0 100 14", preserveAspectRatio: "none", "aria-hidden": true }, marks)),
      cells.map((cell) => html("td", { class: "number" }, cell)),
    );
  });
  const heads = columns.map(({ series, at }) => html("th", { class: "number", title: series.label, "aria-label": series.label }, swatch(at)));
  const head = columns.length > 1 && html("tr", {}, html("td", { colspan: hasBars ? 2 : 1 }), heads);
  return lines.some(Boolean) && html("table", { class: "top" }, head, lines.slice(start, end));
}

// Many short labels take two columns.
function everyValue(rows, inDetail) {
  const half = Math.ceil(rows.labels.length / 2);
  const fitsTwice = half > 3 && rows.labels.every((label) => label.length <= 5) && (!inDetail || data.series.length === 1);
  if (!fitsTwice) return valueRows(rows, { inDetail });
  const halves = [valueRows(rows, { end: half, inDetail }), valueRows(rows, { start: half, inDetail })];
  return halves[0] && html("div", { class: "halves" }, halves);
}

// Few values are listed. Others have a histogram, and under it what that leaves out.
function numbersChart(chart, inDetail) {
  if (!chart.histogram) return everyValue(chart.every, inDetail);
  const bars = histogram(chart.histogram, inDetail ? 120 : 32);
  const apart = chart.apart && valueRows(chart.apart, { inDetail, hasBars: false, hasZeros: false });
  return bars && html("div", {}, bars, apart && html("div", { class: "apart" }, html("span", { class: "quiet" }, "off the chart"), apart));
}

function positionsChart({ columns, last, caption }) {
  const path = (draw) => columns.map((levels, at) => (levels ? draw(at, ...levels.map((level) => LEVELS - level)) : "")).join("");
  const marks = [
    svg("path", { class: "solid", d: path((at, low, _, high) => `M${at + 0.06} ${low}V${high}h0.88V${low}z`) }),
    svg("path", { class: "line colour-0", d: path((at, _, mean) => `M${at} ${mean}h1`) }),
  ];
  return html("div", {}, plot(columns.length, LEVELS, caption, marks, ["0", number(last)]), html("small", { class: "quiet" }, caption));
}
