// Sorts, searches and draws the sentences, a page at a time. Text is only ever set as text.
"use strict";
const PAGE = 100;
const NARROWEST_COLUMN = 13; // in rem
const MOST_CELLS = 250000; // of an alignment; past it, only words absent from the other are marked
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const TOKEN = new RegExp(`[${UNSPACED}]\\p{M}*|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}\\u200c\\u200d])+|\\s+|.`, "gsu");

const byId = (id) => document.getElementById(id);
const { language, sources, references, systems } = JSON.parse(byId("data").textContent);
const every = references[0].map((_, line) => line);
const columns = [sources, ...references, ...systems.map((system) => system.lines)];
const fold = (text) => text.normalize("NFC").toLowerCase();
const haystacks = every.map((line) => fold(columns.map((column) => column[line] ?? "").join("\n")));
let shown = every, first = 0, fault = null;

// Each order's name, and a line's place in it.
const orders = [["By line", (line) => line]];
for (const { name, scores } of systems) {
  orders.push([`Lowest chrF: ${name}`, (line) => scores[line]]);
  orders.push([`Highest chrF: ${name}`, (line) => -scores[line]]);
}
for (const { name, scores } of systems.slice(1)) {
  const gap = (line) => scores[line] - systems[0].scores[line];
  orders.push([`Gap: ${name} gains most`, (line) => -gap(line)], [`Gap: ${name} loses most`, gap]);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// For each of `tokens`, whether it is in their longest common subsequence with `others`.
function shared(tokens, others) {
  if (tokens.length * others.length > MOST_CELLS) {
    const present = new Set(others);
    return tokens.map((token) => present.has(token));
  }
  const rest = Array.from({ length: tokens.length + 1 }, () => new Uint16Array(others.length + 1));
  for (let i = tokens.length - 1; i >= 0; i--)
    for (let j = others.length - 1; j >= 0; j--)
      rest[i][j] = tokens[i] === others[j] ? rest[i + 1][j + 1] + 1 : Math.max(rest[i + 1][j], rest[i][j + 1]);
  const kept = tokens.map(() => false);
  for (let i = 0, j = 0; i < tokens.length && j < others.length; ) {
    if (tokens[i] === others[j]) kept[i++] = ++j > 0;
    else if (rest[i + 1][j] >= rest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

// With a mark on each word that one of `others` lacks.
function sentence(text, lang, others = []) {
  const made = Object.assign(element("div"), { dir: "auto", lang });
  const isWord = (token) => token.trim();
  const tokens = text.match(TOKEN) ?? [];
  const kept = others.map((other) => shared(tokens.filter(isWord), (other.match(TOKEN) ?? []).filter(isWord)));
  let word = -1;
  for (const token of tokens) {
    const differs = isWord(token) && (++word, kept.some((each) => !each[word]));
    made.append(differs ? element("mark", token) : token);
  }
  return made;
}

function row(line) {
  const present = references.map((column) => column[line]).filter((text) => text.trim());
  const outputs = systems.map(({ lines }) => lines[line]), ofFirst = byId("against").selectedIndex > 0;
  const cells = [element("td", element("small", line + 1))];
  if (sources.length) cells.push(element("td", sentence(sources[line], "")));
  cells.push(element("td", ...present.map((text, index) => sentence(text, language, ofFirst || index ? [] : outputs))));
  for (const { lines, scores, faults } of systems) {
    const note = [`chrF ${scores[line].toFixed(1)}`, ...faults[line].split(" ").filter(Boolean)].join(" · ");
    const others = !ofFirst ? present.slice(0, 1) : lines === systems[0].lines ? outputs : outputs.slice(0, 1);
    cells.push(element("td", sentence(lines[line], language, others), element("small", note)));
  }
  cells.forEach((cell, column) => (cell.dataset.title = titles[column])); // shown on a narrow screen
  return element("tr", ...cells);
}

function draw(from) {
  first = from;
  const page = shown.slice(first, first + PAGE);
  byId("lines").tBodies[0].replaceChildren(...page.map(row));
  byId("range").textContent = page.length ? `${first + 1} to ${first + page.length} of ${shown.length}` : "No lines";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= shown.length;
  const top = byId("sentences");
  if (top.getBoundingClientRect().top < 0) top.scrollIntoView();
}

// Whether the systems disagree; or, if there is only one, whether it differs from every reference.
function differs(line) {
  const [one, ...others] = systems.map(({ lines }) => lines[line]);
  return others.length ? others.some((text) => text !== one) : references.every((column) => column[line] !== one);
}

function select() {
  const wanted = fold(byId("search").value), place = orders[byId("order").selectedIndex][1];
  const faulty = (line) => !fault || systems[fault.system].faults[line].includes(fault.fault);
  const isShown = (line) => faulty(line) && (!byId("differing").checked || differs(line));
  shown = every.filter((line) => isShown(line) && haystacks[line].includes(wanted));
  shown.sort((one, other) => place(one) - place(other));
  byId("filter").hidden = !fault;
  if (fault) byId("filter").textContent = `Only ${fault.fault}, in ${systems[fault.system].name} ✕`;
  draw(0);
}

const titles = ["Line", ...(sources.length ? ["Source"] : []), "Reference", ...systems.map(({ name }) => name)];
byId("lines").tHead.append(element("tr", ...titles.map((title) => element("th", element("bdi", title)))));
byId("order").append(...orders.map(([name]) => element("option", name)));
byId("against").append(element("option", "the reference"));
if (systems.length > 1) byId("against").append(element("option", systems[0].name));
byId("search").oninput = byId("order").onchange = byId("differing").onchange = select;
byId("against").onchange = () => draw(first);
byId("previous").onclick = () => draw(first - PAGE);
byId("next").onclick = () => draw(first + PAGE);
for (const button of document.querySelectorAll("[data-fault], #filter"))
  button.onclick = () => {
    fault = button.dataset.fault ? button.dataset : null;
    select();
    byId("sentences").scrollIntoView();
  };
// The headings stick below the controls, whose height depends on how they wrap.
new ResizeObserver(() => byId("lines").style.setProperty("--controls", `${byId("controls").offsetHeight}px`))
  .observe(byId("controls"));
// Columns that would be too narrow to read become rows.
const narrow = matchMedia(`(max-width: ${6 + NARROWEST_COLUMN * (titles.length - 1)}rem), (max-width: 40rem)`);
(narrow.onchange = () => byId("lines").classList.toggle("stacked", narrow.matches))();
select();
