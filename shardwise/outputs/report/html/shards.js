// The shards: the map's cursor, and the search of the map's rows and of the shards that it has no room for.

const shardData = JSON.parse(document.getElementById("shard-data").textContent);
const shardMap = document.getElementById("map");
const shardSearch = document.getElementById("shard-search");
let shardLimit = PAGE;

// The first of them are the map's, in its order.
const shards = shardData.shards.map(([name, records, numbers], at) => {
  const findings = numbers.map((place) => [...shardData.findings[place], place]);
  const words = findings.flatMap(([severity, code, features]) => [...severityWords(severity), code, features]);
  return { name, records, findings, row: shardMap.tBodies[0].rows[at], words: [name, ...words].join("\n").toLowerCase() };
});

// "#3" stands for the shards of the finding of that number.
function shardMatches(shard, term) {
  return /^#\d+$/.test(term) ? shard.findings.some((finding) => `#${finding[3] + 1}` === term) : shard.words.includes(term);
}

function otherShard({ name, records, findings }) {
  const links = findingLinks(findings.map(([severity, code, , place]) => [severity, code, place]));
  return html("li", {}, html("code", {}, name), html("span", { class: "quiet" }, records === null ? "missing" : counted(records, "record")), links);
}

function drawShards() {
  const terms = searchTerms(shardSearch);
  const found = new Set(shards.filter((shard) => terms.every((term) => shardMatches(shard, term))));
  for (const shard of shards) if (shard.row) shard.row.hidden = !found.has(shard);
  // A note may name every shard, so only a search lists those that have nothing worse.
  const isListed = (shard) => terms.length || shard.findings.some(([severity]) => severity !== "info");
  const others = [...found].filter((shard) => !shard.row && isListed(shard));
  const list = document.getElementById("other-shards");
  list.hidden = !others.length;
  list.querySelector("ul").replaceChildren(...others.slice(0, shardLimit).map(otherShard));
  offerMore(document.getElementById("more-shards"), others.length - shardLimit);
  const cells = mapCells().flat();
  document.getElementById("mapped").hidden = !cells.length;
  placeCursor(mapCells()[0]?.find((cell) => cell.textContent) ?? cells[0]);
  document.getElementById("shard-matches").textContent = terms.length ? `${counted(found.size, "shard")} found` : "";
}

function mapCells() {
  return [...shardMap.tBodies[0].rows].filter((row) => !row.hidden).map((row) => [...row.querySelectorAll(".cell")]);
}

// One cell at a time is a stop for the Tab key.
function placeCursor(cell) {
  shardMap.querySelector("[tabindex]")?.removeAttribute("tabindex");
  cell?.setAttribute("tabindex", 0);
}

function moveCursor(cell) {
  placeCursor(cell);
  cell.focus();
}

function describeCell(cell) {
  const [shard, feature] = [cell.parentNode.cells[0], shardMap.tHead.rows[0].cells[cell.cellIndex]];
  const subject = feature.matches(".file") ? ["The file "] : [html("b", {}, feature.textContent), " in "];
  document.getElementById("readout").replaceChildren(...subject, html("b", {}, shard.title), `: ${cell.title}`);
}

function onMapKey(event) {
  const grid = mapCells();
  const row = grid.findIndex((cells) => cells.includes(event.target));
  const column = grid[row].indexOf(event.target);
  const move = {
    ArrowUp: [row - 1, column],
    ArrowDown: [row + 1, column],
    ArrowLeft: [row, column - 1],
    ArrowRight: [row, column + 1],
    Home: [row, 0],
    End: [row, grid[row].length - 1],
  }[event.key];
  if (!move || event.altKey || event.metaKey) return;
  event.preventDefault();
  moveCursor(grid[move[0]]?.[move[1]] ?? event.target);
}

function searchShards(query) {
  shardSearch.value = query;
  shardLimit = PAGE;
  drawShards();
}

function setUpShards() {
  const onCell = (act) => (event) => event.target.matches(".cell") && act(event.target);
  shardMap.addEventListener("mouseover", onCell(describeCell));
  shardMap.addEventListener("focusin", onCell(describeCell));
  shardMap.addEventListener("click", onCell(moveCursor));
  shardMap.addEventListener("keydown", onMapKey);
  shardSearch.addEventListener("input", () => searchShards(shardSearch.value));
  for (const link of document.querySelectorAll("[data-shards]")) link.addEventListener("click", () => searchShards(link.dataset.shards));
  document.getElementById("more-shards").addEventListener("click", () => {
    shardLimit += 4 * PAGE;
    drawShards();
  });
  drawShards();
}

setUpShards();
