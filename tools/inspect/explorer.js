// Draws one kernel at a time from the facts that page.c and page_code.c wrote. Text from files
// enters the page only as text nodes.
"use strict";
const facts = JSON.parse(document.getElementById("facts").textContent);
const SVG = "http://www.w3.org/2000/svg";
const FIGURES = {
  registers: "registers", spill_bytes: "spills", stack_bytes: "stack", shared_bytes: "shared",
  local_bytes: "local", code_bytes: "code", instruction_count: "instructions",
};
const LINES_AROUND = 3;

// Everything that can be chosen: {node, pane, build, keys of source lines, PTX lines}.
let items = [];

function add(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  const node = isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const sourceLines = facts.sources.map(({text}) => text?.split(/\r?\n/));
const keyOf = ([file, line]) => `${file}:${line}`;

// Within a build, code is linked by PTX line. A source line stands for all that came from it.
function choose(picked) {
  const isLinked = (item) => {
    if (item === picked) return true;
    if (picked.pane === "source" || item.pane === "source")
      return item.keys.some((key) => picked.keys.includes(key));
    return item.build === picked.build && item.ptx.some((line) => picked.ptx.includes(line));
  };
  const scrolled = new Set([picked.node.closest(".pane")]);
  for (const item of items) {
    const pane = item.node.closest(".pane");
    if (!item.node.classList.toggle("chosen", isLinked(item)) || scrolled.has(pane)) continue;
    scrolled.add(pane);
    const top = item.node.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    pane.scrollTop += top - pane.clientHeight / 3;
  }
}

function link(item) {
  items.push(item);
  item.node.addEventListener("click", () => choose(item));
}

// The bytes that an instruction spills, as ptxas counts its "spill stores".
function spillOf(text) {
  const store = text.includes('"SpillRefill"') && /\bSTL(\S*)/.exec(text);
  return store ? Number(/\d+/.exec(store[1])?.[0] ?? 32) / 8 : 0;
}

// A cubin's own PTX has no source lines, so it borrows those of its machine code.
function codeOf({image, kernel}) {
  const {ptx, sass} = facts.images[image];
  const machine = sass.find(({name}) => name === kernel.name)?.rows ?? [];
  const placesAt = new Map(machine.map(([line, , places]) => [line, places]));
  const own = ptx.find(({name}) => name === kernel.name);
  const calls = (rows, name) => rows.some(([, text]) => text.split(/[\s,;()]+/).includes(name));
  const functions = own ? [own] : [];
  for (const caller of functions)
    functions.push(...ptx.filter((f) => !functions.includes(f) && calls(caller.rows, f.name)));
  const rows = functions.flatMap((f) => (f === own ? f.rows : [[0, `${f.name}:`, []], ...f.rows]));
  return {
    ptx: rows.map(([line, text, places]) =>
      [line, text, places.length || !line ? places : placesAt.get(line) ?? []]),
    sass: machine,
    blocks: own?.blocks ?? [],
  };
}

// For each source file, the outermost first: its lines' instructions and spilled bytes.
function tally({ptx, sass}) {
  const files = new Map();
  for (const rows of [sass, ptx]) {
    for (const [, text, places] of rows) {
      for (const key of new Set(places.map(keyOf).reverse())) {
        const [file, line] = key.split(":").map(Number);
        const lines = files.get(file) ?? files.set(file, new Map()).get(file);
        const sums = lines.get(line) ?? lines.set(line, {count: 0, spills: 0}).get(line);
        if (rows === sass || sass.length === 0) sums.count++;
        sums.spills += spillOf(text);
      }
    }
  }
  return files;
}

function drawSource(pane, build, code) {
  for (const [file, lines] of tally(code)) {
    const texts = sourceLines[file];
    add(pane, "div", {class: "file"}, facts.sources[file].path + (texts ? "" : " (not read)"));
    const shown = new Set();
    const around = texts ? LINES_AROUND : 0;
    for (const line of lines.keys())
      for (let near = line - around; near <= line + around; near++) shown.add(near);
    for (const line of [...shown].sort((a, b) => a - b)) {
      if (line < 1 || (line > texts?.length && !lines.has(line))) continue;
      const sums = lines.get(line);
      const node = add(pane, "div", {class: "row", "data-line": line});
      add(node, "span", {class: "number"}, line);
      add(node, "span", {class: "count", title: "instructions"}, sums?.count || "");
      add(node, "span", {class: "spills", title: "bytes spilled"}, sums?.spills || "");
      add(node, "span", {}, texts?.[line - 1] ?? "");
      link({node, pane: "source", build, keys: [keyOf([file, line])], ptx: []});
    }
  }
}

function drawCode(pane, build, rows, name) {
  for (const [line, text, places] of rows) {
    const node = add(pane, "div", {class: "row"});
    if (name === "ptx") add(node, "span", {class: "number"}, line || "");
    const isSpill = text.includes('"SpillRefill"');
    add(node, "span", {class: isSpill ? "grew" : ""}, text.replace(/\s+/g, " "));
    link({node, pane: name, build, keys: places.map(keyOf), ptx: line ? [line] : []});
  }
}

// Blocks stand in the order of the code. Jumps forward arc to the right, and loops to the left.
function drawFlow(pane, build, {blocks, ptx}) {
  const [STEP, HIGH, LEFT, WIDE] = [30, 18, 50, 84];
  const graph = add(pane, "svg", {width: 2 * LEFT + WIDE, height: blocks.length * STEP + STEP});
  blocks.forEach(([label, first, last, next], i) => {
    const top = i * STEP + 4;
    for (const j of next) {
      const [x, side] = j > i ? [LEFT + WIDE, 1] : [LEFT, -1];
      const bend = x + side * Math.min(60, 16 + 5 * Math.abs(j - i));
      const [from, to] = [top + HIGH - 4, j * STEP + 8];
      const d = j === i + 1
        ? `M${LEFT + WIDE / 2} ${top + HIGH}v${STEP - HIGH}m-3 -4l3 4l3 -4`
        : `M${x} ${from}C${bend} ${from} ${bend} ${to} ${x} ${to}m${4 * side} -3L${x} ${to}l${4 * side} 3`;
      add(graph, "path", {d, class: j > i ? "" : "back"});
    }
    const node = add(graph, "g");
    add(node, "rect", {x: LEFT, y: top, width: WIDE, height: HIGH, rx: 4});
    add(node, "text", {x: LEFT + WIDE / 2, y: top + 13}, label?.slice(-13) ?? `line ${first}`);
    const rows = ptx.filter(([line]) => line >= first && line <= last);
    const keys = [...new Set(rows.flatMap(([, , places]) => places.map(keyOf)))];
    link({node, pane: "flow", build, keys, ptx: rows.map(([line]) => line)});
  });
}

function drawFigures(list, kernel, before) {
  for (const [key, label] of Object.entries(FIGURES)) {
    const change = kernel[key] !== null && before?.[key] != null ? kernel[key] - before[key] : 0;
    const cell = add(list, "div");
    add(cell, "dt", {}, label);
    const suffix = change ? ` (${change > 0 ? "+" : ""}${change})` : "";
    add(cell, "dd", {class: change > 0 ? "grew" : ""}, `${kernel[key] ?? "not known"}${suffix}`);
  }
}

function drawSide(main, sides, build) {
  const section = add(main, "section");
  const list = add(section, "dl");
  const side = sides[build];
  const image = facts.images[side?.image];
  const title = add(list, "div");
  add(title, "dt", {}, facts.builds[build]);
  add(title, "dd", {}, side ? `${image.kind} ${image.arch ?? ""}` : "has no such kernel");
  if (!side) return;
  drawFigures(list, side.kernel, build > 0 ? sides[0]?.kernel : null);
  const code = codeOf(side);
  const panes = add(section, "div", {class: "panes"});
  const views = [
    ["source", "Source: line, instructions, bytes spilled", "Build with -lineinfo to see it.",
      (pane) => drawSource(pane, build, code)],
    ["ptx", "PTX", "A cubin has it only if built with -lineinfo.",
      (pane) => drawCode(pane, build, code.ptx, "ptx")],
    ["sass", "SASS", "It takes a cubin, and nvdisasm.",
      (pane) => drawCode(pane, build, code.sass, "sass")],
    ["flow", "Flow", "It is drawn from the PTX.", (pane) => drawFlow(pane, build, code)],
  ];
  for (const [name, heading, absence, draw] of views) {
    const pane = add(panes, "div", {class: `pane ${name}`});
    add(pane, "h2", {}, heading);
    const count = items.length;
    draw(pane);
    if (items.length === count) pane.firstChild.after(add(pane, "div", {class: "absent"}, absence));
  }
}

const header = add(document.body, "header");
document.title = facts.builds.join(" → ");
add(header, "h1", {}, document.title);
const menu = add(header, "select", {"aria-label": "Kernel"});
for (const {status, sides} of facts.entries) {
  const {kernel, image} = sides.findLast(Boolean);
  const {kind, arch} = facts.images[image];
  add(menu, "option", {}, `${status ? `${status}: ` : ""}${kernel.demangled} (${kind} ${arch})`);
}
const main = add(document.body, "main");

function draw() {
  items = [];
  main.replaceChildren();
  const {sides} = facts.entries[menu.selectedIndex];
  sides.forEach((_, build) => drawSide(main, sides, build));
}

menu.selectedIndex = Math.max(0, facts.entries.findIndex(({status}) => status === "changed"));
menu.addEventListener("change", draw);
draw();
