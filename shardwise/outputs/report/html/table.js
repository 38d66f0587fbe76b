// The feature table. It draws a page of rows at a time, so thousands of features open as quickly as ten.

const PAGE = 50;
const names = new Intl.Collator("en", { numeric: true });
const view = { sort: "findings", isReversed: false, limit: PAGE, opened: new Set() };

// Each column's order at the first click.
const ORDERS = {
  findings: { way: "descending", compare: (a, b) => a.rank - b.rank || names.compare(a.name, b.name) },
  name: { way: "ascending", compare: (a, b) => names.compare(a.name, b.name) },
  kinds: { way: "ascending", compare: (a, b) => names.compare(a.kinds, b.kinds) },
  length: { way: "descending", compare: (a, b) => b.longest - a.longest },
  missing: { way: "descending", compare: (a, b) => a.present - b.present },
};

// The badge of an "info" says "note".
const severityWords = (severity) => (severity === "info" ? ["info", "note"] : [severity]);
const searchTerms = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);

for (const feature of data.features) {
  const findings = feature.findings.flatMap(([severity, code]) => [...severityWords(severity), code]);
  const words = [feature.name, feature.kinds, feature.role, feature.content, feature.isList ? "feature list" : "", ...findings];
  feature.words = words.join("\n").toLowerCase();
  feature.rank = ["error", "warning", "info", undefined].indexOf(findings[0]);
}

function offerMore(button, left) {
  button.hidden = left <= 0;
  button.dataset.left = number(left);
  button.textContent = `Show more (${number(left)} left)`;
}

function findingLinks(findings) {
  const firstOfEachCode = findings.filter(([, code], at, all) => all.findIndex((other) => other[1] === code) === at);
  return firstOfEachCode.map(([severity, code, place]) => {
    const target = document.getElementById(`finding-${place}`) ? `#finding-${place}` : "#findings";
    return html("a", { class: `badge ${severity}`, href: target, "aria-label": `${severity}: ${code}` }, code);
  });
}

function briefly(links) {
  return links.length > 3 ? [...links.slice(0, 2), html("small", {}, `and ${links.length - 2} more`)] : links;
}

const quiet = (...children) => html("span", { class: "quiet" }, ...children);

// What a chart describes, if that is less than all of this audit's values.
function coverage(feature, items) {
  const first = drawn(items)[0];
  if (!first) return null;
  const { covers, covered, present, kinds } = feature.figures[first.at];
  const kind = covers ? `${covers} only: ${number(covered)} of ${counted(present, "record")}` : `${kinds} only`;
  const words = [first.at > 0 && first.series.label, feature.kinds.includes("+") && kind].filter(Boolean);
  return words.length > 0 && html("small", { class: "covers" }, words.join(", "));
}

const seriesOf = (chart) => chart.histogram?.shares ?? (chart.every ?? chart).counts;

// A chart's title names its series, unless it has them all.
function titled(title, chart, draw) {
  const labels = chart ? drawn(seriesOf(chart)).map(({ series }) => series.label) : [];
  return [labels.length < data.series.length ? `${title}, in ${labels.join(" and ")} only` : title, chart && draw(chart)];
}

function glance(feature) {
  if (!feature.present || feature.length === "0") return quiet("no values");
  const { values, top } = feature;
  if (feature.always !== null && (!values || values.every?.labels.length === 1)) {
    const isEverywhere = feature.present === data.records && !feature.missing.some(Boolean);
    const value = feature.role === "calendar" ? feature.always.replaceAll(",", "") : feature.always;
    return quiet(isEverywhere ? `always ${value}` : `${value} wherever it has a value`);
  }
  if (feature.tokens) return quiet(feature.tokens); // Token ids have no order that a histogram could show.
  const period = drawn(feature.figures)[0]?.item.period;
  if (values) return [numbersChart(values, false), period && html("small", { class: "covers" }, period), coverage(feature, seriesOf(values))];
  const figures = drawn(feature.figures)[0]?.item;
  const areIds = figures?.values > 20 && figures.distinct > 0.9 * figures.values;
  if (top && !areIds) return [valueRows(top, { end: 3 }), coverage(feature, top.counts)];
  const distinct = figures?.distinct && (areIds ? "nearly all distinct" : `${number(figures.distinct)} distinct`);
  return quiet(distinct || feature.content, areIds && top && html("code", { class: "example" }, top.labels[0]));
}

function figuresTable(feature) {
  const sides = drawn(data.series.map((_, at) => feature.figures[at] ?? { present: 0, kinds: "absent" }));
  const numbers = ["Least", "Median", "Greatest", "Mean", "Deviation"];
  const lines = [
    ["Records", (_, series) => number(series.records)],
    ["Missing", (item, series) => percent(series.records - item.present, series.records)],
    ["Kind", (item) => item.kinds],
    ["Length", (item) => item.length],
    ...["True length", "Padding", "Full length"].map((label, at) => [label, (item) => item.tokens && item.tokens[at]]),
    ["Statistics cover", (item) => item.covers && `${item.covers} only`],
    ["Period", (item) => item.period],
    ["Classes", (item) => item.classes],
    ["Distinct", (item) => item.distinct && number(item.distinct)],
    ...numbers.map((label, at) => [label, (item) => item.numbers && item.numbers[at]]),
  ];
  const rows = lines.map(([label, read]) => {
    const cells = sides.map(({ item, series }) => read(item, series));
    return cells.some(Boolean) && html("tr", {}, html("th", { scope: "row" }, label), cells.map((cell) => html("td", { class: "number" }, cell)));
  });
  const heads = sides.map(({ series, at }) => html("th", { scope: "col", class: "number" }, swatch(at), series.label));
  return html("table", { class: "figures" }, data.series.length > 1 && html("tr", {}, html("td", {}), heads), rows);
}

function spellings(feature) {
  const ways = feature.isList ? ["no key", "a step with no kind", "an empty step"] : ["no key", "a key with no kind", "an empty list"];
  const found = ways.map((way, at) => feature.missing[at] && html("tr", {}, html("th", { scope: "row" }, way), html("td", { class: "number" }, number(feature.missing[at]))));
  return found.some(Boolean) && html("table", { class: "figures" }, found.filter(Boolean));
}

function detailRow(feature) {
  const links = findingLinks(feature.findings);
  const numbers = (chart) => numbersChart(chart, true);
  const blocks = [
    ["Summary", figuresTable(feature)],
    titled("Values", feature.values, numbers),
    titled("Every value", feature.values?.histogram && feature.values.every, (rows) => everyValue(rows, true)),
    titled("Top values", feature.top, (rows) => valueRows(rows, { inDetail: true })),
    [`By position${data.series.length > 1 ? `, in ${data.series[0].label}` : ""}`, feature.positions && positionsChart(feature.positions)],
    titled(feature.isList ? "Values a step" : "Lengths", feature.lengths, numbers),
    titled("Steps", feature.steps, numbers),
    ["Without a value", spellings(feature)],
    ["Findings", links.length > 3 && links.map((link) => html("p", {}, link))],
  ].map(([title, body]) => body && html("div", {}, html("h3", {}, title), body));
  return html("tr", { class: "detail" }, html("td", { colspan: 6 }, html("div", { class: "blocks" }, blocks)));
}

function featureRows(feature) {
  const isOpen = view.opened.has(feature);
  const opener = html("button", { type: "button", "aria-expanded": isOpen }, feature.name || html("em", {}, "no name"));
  const missing = data.records - feature.present;
  const row = html(
    "tr",
    { class: "feature" },
    html("th", { scope: "row" }, opener, feature.isList && html("small", {}, "feature list")),
    html("td", {}, briefly(findingLinks(feature.findings))),
    html("td", { class: "kind" }, feature.kinds, feature.role && html("small", { class: "role" }, feature.role)),
    html("td", { class: "length" }, feature.length),
    html("td", { class: `missing number${missing ? "" : " quiet"}` }, percent(missing, data.records)),
    html("td", { class: "glance" }, glance(feature)),
  );
  row.addEventListener("click", (event) => {
    if (event.target.closest("a")) return;
    const wasOpen = view.opened.delete(feature);
    opener.setAttribute("aria-expanded", !wasOpen);
    if (wasOpen) return row.nextSibling.remove();
    view.opened.add(feature);
    row.after(detailRow(feature));
  });
  return isOpen ? [row, detailRow(feature)] : [row];
}

function drawTable() {
  const query = document.getElementById("search").value;
  const terms = searchTerms(query);
  const found = data.features.filter((feature) => terms.every((term) => feature.words.includes(term)));
  found.sort((a, b) => (view.isReversed ? -1 : 1) * ORDERS[view.sort].compare(a, b));
  if (query) found.sort((a, b) => (b.name === query) - (a.name === query));
  document.querySelector("#table > tbody").replaceChildren(...found.slice(0, view.limit).flatMap(featureRows));
  const absent = data.features.filter((feature) => feature.isAbsent).length;
  const total = data.features.length;
  document.getElementById("matches").textContent =
    `${found.length < total ? `${number(found.length)} of ` : ""}${counted(total, "feature")}${absent && !query ? `, ${number(absent)} of them absent` : ""}`;
  offerMore(document.getElementById("more"), found.length - view.limit);
}

function sortBy(button) {
  view.isReversed = view.sort === button.dataset.sort && !view.isReversed;
  view.sort = button.dataset.sort;
  const isAscending = (ORDERS[view.sort].way === "ascending") !== view.isReversed;
  document.querySelector("#table [aria-sort]").removeAttribute("aria-sort");
  button.parentNode.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
  drawTable();
}

function showFeature(name) {
  for (const feature of data.features) if (feature.name === name) view.opened.add(feature);
  document.getElementById("search").value = name;
  drawTable();
}

function legendEntry(series, at) {
  const box = html("input", { type: "checkbox", checked: "" });
  box.addEventListener("change", () => {
    if (!hiddenSeries.delete(at)) hiddenSeries.add(at);
    drawTable();
  });
  return html("label", {}, box, swatch(at), series.label);
}

function setUpTable() {
  document.getElementById("search").addEventListener("input", () => {
    view.limit = PAGE;
    drawTable();
  });
  document.getElementById("more").addEventListener("click", () => {
    const firstNew = view.limit;
    view.limit += 4 * PAGE;
    drawTable();
    document.querySelectorAll("#table .feature button")[firstNew].focus();
  });
  for (const button of document.querySelectorAll("[data-sort]")) button.addEventListener("click", () => sortBy(button));
  for (const link of document.querySelectorAll("[data-feature]")) link.addEventListener("click", () => showFeature(link.textContent));
  if (data.series.length > 1) document.getElementById("legend").append(...data.series.map(legendEntry));
  drawTable();
}

if (document.getElementById("table")) setUpTable();
