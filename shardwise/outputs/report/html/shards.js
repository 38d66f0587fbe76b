// The shards: the map's cursor, and the search of the map's rows and of the shards that it has no room for.

const shardData = JSON.parse(document.getElementById("shard-data").textContent);
const shardMap = document.getElementById("map");
const shardSearch = document.getElementById("shard-search");
let shardLimit = PAGE;

// The first of them are the map's, in its order.
const shards = shardData.shards.map(([name, records, numbers, kinds = {}], at) => {
  const findings = numbers.map((place) => [...shardData.findings[place], place]);
  const words = findings.flatMap(([severity, code, features, place]) => [...severityWords(severity), code, features, kinds[place]]);
  const [path, isAtFault] = [shardData.root + name, findings.some(([severity]) => severity !== "info")];
  return { name, path, records, findings, kinds, isAtFault, row: shardMap.tBodies[0].rows[at], words: [name, ...words].join("\n").toLowerCase() };
});

// "#3" stands for the shards of the finding of that number.
const isNumber = (term) => /^#\d+$/.test(term);
const numberOf = (finding) => `#${finding[3] + 1}`;

// Only a path is looked for in the folder that all shards share, or that folder's words would match them all.
function shardMatches(shard, term) {
  if (isNumber(term)) return shard.findings.map(numberOf).includes(term);
  return shard.words.includes(term) || (term.includes("/") && shard.path.toLowerCase().includes(term));
}

// What the shard holds in its type conflicts, or in those that the search names.
function oddKinds({ findings, kinds }, terms) {
  const asked = findings.filter((finding) => terms.filter(isNumber).every((term) => term === numberOf(finding)));
  const said = asked.filter(([, , , place]) => kinds[place]).map(([, , feature, place]) => `${feature} is ${kinds[place]}`);
  return said.length > 2 ? `${said[0]}, and ${said.length - 1} more` : said.join(", ");
}

function otherShard(shard, terms) {
  const links = findingLinks(shard.findings.map(([severity, code, , place]) => [severity, code, place]));
  const size = quiet(shard.records === null ? "missing" : counted(shard.records, "record"));
  shard.item = html("li", {}, html("code", {}, shard.name), size, links, html("span", { class: "kinds" }, oddKinds(shard, terms)));
  return shard.item;
}

const pathsOf = (chosen) => chosen.map(({ path }) => `${path}\n`).join("");

function offerPaths(chosen, which) {
  const [button, paths] = ["copy-paths", "shard-paths"].map((id) => document.getElementById(id));
  button.hidden = !chosen.length;
  button.textContent = button.dataset.label = `Copy the ${chosen.length > 1 ? counted(chosen.length, "path") : "path"} ${which}`;
  paths.hidden = true;
  paths.textContent = pathsOf(chosen);
}

// The map shortens names, so a selection of its rows is copied as their whole paths.
function copySelectedShards(event) {
  const selection = getSelection();
  const isInList = (node) => node?.parentElement?.closest("#mapped, #other-shards");
  if (!isInList(selection.anchorNode) || !isInList(selection.focusNode)) return;
  const names = shards.map((shard) => [shard, (shard.row ?? shard.item)?.firstChild]);
  const chosen = names.filter(([, name]) => name?.offsetParent && selection.containsNode(name, true));
  if (!chosen.length) return;
  event.clipboardData.setData("text/plain", pathsOf(chosen.map(([shard]) => shard)).trimEnd());
  event.preventDefault();
}

function drawShards() {
  const terms = searchTerms(shardSearch.value.replace(/^\s*'(.*)'\s*$/, "$1").replace(shardData.root || "/", "/"));
  const found = new Set(shards.filter((shard) => terms.every((term) => shardMatches(shard, term))));
  for (const shard of shards.filter(({ row }) => row)) {
    shard.row.hidden = !found.has(shard);
    shard.row.querySelector(".kinds").textContent = oddKinds(shard, terms);
  }
  // A note may name every shard, so only a search lists those that have nothing worse.
  const chosen = [...found].filter((shard) => terms.length || shard.isAtFault);
  const others = chosen.filter((shard) => !shard.row);
  offerPaths(chosen, terms.length ? "found" : "at fault");
  const list = document.getElementById("other-shards");
  list.hidden = !others.length;
  list.querySelector("ul").replaceChildren(...others.slice(0, shardLimit).map((shard) => otherShard(shard, terms)));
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
  document.addEventListener("copy", copySelectedShards);
  shardSearch.addEventListener("input", () => searchShards(shardSearch.value));
  for (const link of document.querySelectorAll("[data-shards]")) link.addEventListener("click", () => searchShards(link.dataset.shards));
  document.getElementById("more-shards").addEventListener("click", () => {
    shardLimit += 4 * PAGE;
    drawShards();
  });
  drawShards();
}

setUpShards();
