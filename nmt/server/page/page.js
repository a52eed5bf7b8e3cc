// The page's behaviour. Users' text enters it only as text nodes, never as HTML. Every address is
// relative, so that a proxy may serve it under any path.

const ALTERNATIVES = 3;
const LONGEST_WITH_ALTERNATIVES = 300; // characters; nobody compares versions of a longer text
const FORM_BYTES = 2000; // what a form adds to its file
const RETRY_MILLISECONDS = 1000;
const PASSING = [429, 502, 503, 504]; // statuses of a server that is busy or is restarting
// The API's errors name its fields and its formats. These put them in the page's words.
const REWORDINGS = [
  [/, which nmt cannot translate without damage\. Convert it to one of: [^.]*\./,
    ", which cannot be translated. Save it in one of the formats above, such as Word's."],
  [/\b([Gg])ive format=(\w+)/g, (_, g, name) => `${g === "G" ? "Set" : "set"} Format to “${name}”`],
  [/\bencoding=([\w-]+)/g, "“$1”"],
  [/ \/languages lists those that are\./, ""],
  [/^Slowdown: /, "The server is busy: "],
  [/^Invalid API key$/, "That API key is wrong."],
];

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((e) => [e.id, e]));
let settings, languages;
let detected = null; // the language that the server last found, while the source is "auto"
let timer, underWay;
let shown = null; // the text and the languages of the translation that is shown
let editing = null; // the same, while that translation is being corrected

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function showError(message) {
  if (page.error.textContent !== message) page.error.textContent = message; // or it is read out again
  page.error.hidden = !message;
}

function warningItems(warnings) {
  return warnings.map((text) => element("li", {}, text));
}

// The server

// Return the response, with its whole body as `content`. An error that may pass has `isPassing`.
async function ask(path, options, kind = "json") {
  let response;
  try {
    response = await fetch(path, options);
    if (response.ok) return { headers: response.headers, content: await response[kind]() };
  } catch {
    throw Object.assign(new Error("The server does not answer."), { isPassing: true });
  }
  const { status } = response;
  const { error = `The server answered with the status ${status}.` } = await response.json().catch(() => ({}));
  const message = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), error);
  // The server may have been started again, with other languages or with a key.
  if (options?.method === "POST" && (status === 400 || status === 403)) await loadSettings().catch(() => {});
  throw Object.assign(new Error(message), { isPassing: PASSING.includes(status) });
}

async function post(path, fields, signal) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ ...fields, api_key: page.key.value });
  return (await ask(path, { method: "POST", headers, body, signal })).content;
}

async function loadSettings() {
  const answers = await Promise.all([ask("frontend/settings"), ask("languages")]);
  const earlier = JSON.stringify(languages);
  [settings, languages] = answers.map(({ content }) => content);
  if (JSON.stringify(languages) !== earlier) fillLanguages();
  if (settings.keyRequired && page["key-row"].hidden) {
    page["key-row"].hidden = false;
    if (!page.text.value) page.key.focus(); // but not away from someone who is typing
  }
  page["key-row"].hidden = !settings.keyRequired;
  page.correct.hidden = !settings.suggestions || Boolean(editing);
}

let reconnecting = null;

// Resolves once the server answers again.
function reconnect() {
  reconnecting ??= (async () => {
    do await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    while (!(await ask("health").then(loadSettings).then(() => true, () => false)));
    reconnecting = null;
  })();
  return reconnecting;
}

const whileReconnecting = (error) => `${error.message.replace(/ Try again.*/, "")} Trying again…`;

// Languages

const languageOf = (code) => languages.find((language) => language.code === code);
const sourceCode = () => (page.source.value === "auto" ? detected : page.source.value);

function remember() {
  try {
    localStorage.languages = JSON.stringify({ source: page.source.value, target: page.target.value });
  } catch {} // a browser may forbid storage
}

function remembered() {
  try {
    return JSON.parse(localStorage.languages);
  } catch {
    return {};
  }
}

function fillChoices(select, codes, preferred) {
  const named = codes.map(languageOf).sort((one, other) => one.name.localeCompare(other.name));
  select.replaceChildren(...named.map(({ name, code }) => new Option(name, code)));
  select.value = preferred.find((code) => codes.includes(code)) ?? codes[0];
}

function fillTargets(...preferred) {
  const sources = page.source.value === "auto" ? languages : [languageOf(page.source.value)];
  fillChoices(page.target, [...new Set(sources.flatMap(({ targets }) => targets))], preferred);
}

function fillLanguages() {
  const isFirst = !page.source.value;
  const { source, target } = isFirst ? remembered() : { source: page.source.value, target: page.target.value };
  const sources = languages.filter(({ targets }) => targets.length).map(({ code }) => code);
  fillChoices(page.source, sources, [source, settings.language.source.code]);
  if (sources.length > 1) {
    page.source.prepend(new Option("", "auto"));
    if (source === "auto") page.source.value = source;
  }
  fillTargets(target, navigator.language, navigator.language.split("-")[0], settings.language.target.code);
  detected = null;
  showLanguages();
}

function markLanguage(box, code) {
  const isKnown = code && code !== "und";
  box.lang = isKnown ? code : "";
  box.dir = settings.rightToLeft.includes(code) ? "rtl" : "auto";
}

function showLanguages() {
  markLanguage(page.text, sourceCode());
  markLanguage(page.translation, page.target.value);
  markLanguage(page.correction, page.target.value);
  markLanguage(page.alternatives, page.target.value);
  page.swap.disabled = Boolean(editing) || !languageOf(page.target.value).targets.includes(sourceCode());
  const auto = page.source.querySelector("[value=auto]");
  if (auto) auto.text = detected ? `${languageOf(detected).name} (detected)` : "Detect language";
}

function changeLanguages() {
  remember();
  translate();
}

function swap() {
  const source = sourceCode();
  page.source.value = page.target.value;
  fillTargets(source);
  const isUpToDate = page.translation.ariaBusy !== "true" && page.translation.textContent;
  if (isUpToDate) page.text.value = page.translation.textContent;
  changeLanguages();
}

// Text

function showTranslation({ translatedText = "", warnings = [], alternatives = [] }) {
  page.translation.textContent = translatedText;
  page.translation.ariaBusy = "false";
  page.copy.disabled = page.correct.disabled = !translatedText;
  page.warnings.replaceChildren(...warningItems(warnings));
  page.others.hidden = !alternatives.length;
  const buttons = alternatives.map((text) => element("button", { onclick: takeAlternative }, text));
  page.alternatives.replaceChildren(...buttons.map((button) => element("li", {}, button)));
  page.others.inert = page.corrected.inert = false;
}

// The old translation stays, faded, so that the page does not jump. It cannot be selected or copied.
function giveUpTranslation() {
  clearTimeout(timer);
  underWay?.abort(); // the server then drops it too
  page.translation.ariaBusy = "true";
  page.copy.disabled = page.correct.disabled = page.others.inert = page.corrected.inert = true;
  page.status.textContent = "Translating…";
  if (getSelection().containsNode(page.translation, true)) getSelection().removeAllRanges();
}

function takeAlternative({ target: button }) {
  const box = page.translation;
  [box.textContent, button.textContent] = [button.textContent, box.textContent];
  page.status.textContent = "";
}

// `news` is shown beside the translation, once that has come.
async function translate(news = "") {
  giveUpTranslation();
  showLanguages();
  const { signal } = (underWay = new AbortController());
  const [q, source, target] = [page.text.value, page.source.value, page.target.value];
  let answer = {};
  let corrections = [];
  let problem = null;
  if (q.trim()) {
    const alternatives = q.length <= LONGEST_WITH_ALTERNATIVES ? ALTERNATIVES : 0;
    try {
      answer = await post("translate", { q, source, target, alternatives }, signal);
      const found = { q, source: answer.detectedLanguage?.language ?? source, target };
      if (settings.suggestions) corrections = await post("corrections", found, signal);
    } catch (error) {
      problem = error;
    }
  }
  if (signal.aborted) return;
  if (source !== page.source.value || target !== page.target.value) return translate(); // no longer served
  detected = languageOf(answer.detectedLanguage?.language)?.code ?? null;
  showLanguages();
  shown = { q, source: sourceCode(), target };
  showTranslation(answer);
  showCorrections(corrections);
  page.status.textContent = news;
  showError(problem?.isPassing ? whileReconnecting(problem) : (problem?.message ?? ""));
  if (problem?.isPassing) reconnect().then(() => signal.aborted || translate());
}

function translateSoon() {
  giveUpTranslation();
  timer = setTimeout(() => translate(), settings.frontendTimeout);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(page.translation.textContent);
    if (!page.copy.disabled) page.status.textContent = "Copied";
  } catch {
    // Browsers give that clipboard only to https and localhost, and a team's server may be neither.
    if (page.copy.disabled) return;
    getSelection().selectAllChildren(page.translation);
    page.status.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
  }
}

// Corrections

function showProblem(message) {
  page.unsaved.textContent = message;
  page.unsaved.hidden = !message;
}

// The text and its languages cannot be changed meanwhile, so no edit is lost or saved for another text.
function setEditing(isEditing) {
  editing = isEditing ? shown : null;
  for (const id of ["correction", "save", "cancel", "sharing"]) page[id].hidden = !isEditing;
  for (const id of ["translation", "copy", "correct"]) page[id].hidden = isEditing;
  page.text.readOnly = page.source.disabled = page.target.disabled = isEditing;
  page.others.inert = page.corrected.inert = isEditing;
  page.status.textContent = "";
  showProblem("");
  showLanguages();
}

function startEditing() {
  page.correction.value = page.translation.textContent;
  setEditing(true);
  page.correction.focus();
}

function cancelEditing() {
  if (page.save.disabled) return;
  setEditing(false);
  page.correct.focus();
}

async function save() {
  if (page.save.disabled) return;
  if (!page.correction.value.trim()) return showProblem("The correction is empty. Type it, or cancel.");
  page.save.disabled = page.cancel.disabled = page.correction.readOnly = true;
  try {
    await post("suggest", { ...editing, s: page.correction.value });
  } catch (error) {
    return showProblem(error.message); // and the edit stays, to be saved again
  } finally {
    page.save.disabled = page.cancel.disabled = page.correction.readOnly = false;
  }
  setEditing(false);
  page.translation.focus();
  await translate("Saved");
}

async function takeBack(corrections) {
  page.corrected.inert = true;
  try {
    await post("take_back", { ...shown, q: corrections.map(({ q }) => q) });
  } catch (error) {
    await translate(); // someone else may have taken it back
    return showProblem(error.message);
  }
  page.translation.focus();
  await translate("Taken back");
}

function showCorrections(corrections) {
  const items = corrections.map((correction) => {
    const sides = [element("p", { className: "note" }, correction.q), element("p", {}, correction.s)];
    markLanguage(sides[0], shown.source);
    markLanguage(sides[1], shown.target);
    const button = element("button", { onclick: () => takeBack([correction]) }, "Take back");
    return element("li", {}, element("div", {}, ...sides), button);
  });
  page.corrections.replaceChildren(...items);
  page.corrected.hidden = !corrections.length;
  page["take-back-all"].hidden = corrections.length < 2;
  page["take-back-all"].onclick = () => takeBack(corrections);
  if (!editing) showProblem("");
}

// Documents

const AUTOMATIC_TRIES = 3; // since the file may be what stops the server
let filesBefore = Promise.resolve(); // one is sent at a time

// Say what is wrong with a file whatever its format, or return "".
async function problemWith(file, isFolder) {
  if (isFolder) return "This is a folder. Open it, and drop its files.";
  if (file.size + FORM_BYTES > settings.fileSizeLimit) {
    return `It is over the limit of ${settings.fileSizeLimit / 1e6} MB. Split it.`;
  }
  try {
    await file.slice(0, 1).arrayBuffer(); // or it would fail as the server does when it is down
  } catch {
    return "It cannot be read, or has changed since it was chosen. Choose it again.";
  }
  return file.size ? "" : "It is empty, so there is nothing to translate.";
}

async function fetchTranslation(file, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  body.set("api_key", page.key.value);
  body.set("file", file);
  const { translatedFileUrl, warnings } = (await ask("translate_file", { method: "POST", body })).content;
  // Fetched at once, so that the link outlasts the server's copy.
  const { headers, content } = await ask(`download_file/${translatedFileUrl.split("/").pop()}`, {}, "blob");
  const name = decodeURIComponent(headers.get("Content-Disposition").split("UTF-8''").pop());
  return { name, content, warnings };
}

// A file's row in the list, with its own Encoding and Format.
class FileRow {
  constructor(file, isFolder) {
    Object.assign(this, { file, isFolder, row: page["file-row"].content.firstElementChild.cloneNode(true) });
    [this.state, this.warnings, this.details, this.form] = [".state", ".warnings", "details", "form"].map(
      (selector) => this.row.querySelector(selector),
    );
    const extensions = settings.supportedFilesFormat.map((each) => each.slice(1)).filter((each) => each !== "txt");
    this.form.format.append(...["text", ...new Set(extensions.sort())].map((name) => new Option(name, name)));
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.send();
    };
  }

  // With the languages as they are now, though they may be changed while the file waits.
  send(languages = { source: page.source.value, target: page.target.value }, tries = 1) {
    this.show("waiting");
    filesBefore = filesBefore.then(() => this.translate(languages, tries));
  }

  async translate(languages, tries) {
    const problem = await problemWith(this.file, this.isFolder);
    if (problem) return this.fail(problem, false);
    this.show("translating…");
    try {
      const fields = { ...languages, format: this.form.format.value, encoding: this.form.encoding.value.trim() };
      this.offer(await fetchTranslation(this.file, fields));
    } catch (error) {
      if (!error.isPassing || tries === AUTOMATIC_TRIES) return this.fail(error.message, true);
      this.fail(whileReconnecting(error), false);
      reconnect().then(() => this.send(languages, tries + 1));
    }
  }

  show(message) {
    const isNamed = message.startsWith(this.file.name);
    const rest = isNamed ? message.slice(this.file.name.length) : `: ${message}`;
    this.state.replaceChildren(element("bdi", {}, this.file.name), rest);
    this.state.classList.remove("error");
    this.warnings.replaceChildren();
    this.details.hidden = true;
  }

  fail(message, canRetry) {
    this.show(message);
    this.state.classList.add("error");
    Object.assign(this.details, { hidden: !canRetry, open: true });
    this.row.scrollIntoView({ block: "nearest" });
  }

  offer({ name, content, warnings }) {
    const properties = { href: URL.createObjectURL(content), download: name };
    const link = element("a", properties, "Save ", element("bdi", {}, name));
    this.state.replaceChildren(link);
    this.warnings.replaceChildren(...warningItems(warnings));
    Object.assign(this.details, { hidden: false, open: false });
    link.click();
  }
}

function translateFiles(rows) {
  page.files.prepend(...rows.map(({ row }) => row));
  for (const row of rows) row.send();
  rows[0]?.row.scrollIntoView({ block: "nearest" });
}

function whileDragging(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type !== "drop") return;
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  translateFiles(items.map((item) => new FileRow(item.getAsFile(), item.webkitGetAsEntry()?.isDirectory)));
}

async function start() {
  try {
    await loadSettings();
  } catch (error) {
    showError(whileReconnecting(error));
    await reconnect();
  }
  page.text.oninput = translateSoon;
  page.key.oninput = () => editing || translateSoon();
  page.source.onchange = () => {
    fillTargets(page.target.value);
    changeLanguages();
  };
  page.target.onchange = changeLanguages;
  page.swap.onclick = swap;
  page.copy.onclick = copy;
  page.correct.onclick = startEditing;
  page.cancel.onclick = cancelEditing;
  page.save.onclick = save;
  page.correction.onkeydown = ({ key, ctrlKey, metaKey, isComposing }) => {
    if (isComposing) return; // the key is for the input method
    if (key === "Escape") cancelEditing();
    if (key === "Enter" && (ctrlKey || metaKey)) save();
  };
  page.choose.onclick = () => page.file.click();
  page.file.onchange = () => {
    translateFiles([...page.file.files].map((file) => new FileRow(file)));
    page.file.value = ""; // so that choosing the same file again is a change
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, whileDragging);
  await translate();
}

start();
