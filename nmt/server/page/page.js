// The page's behaviour. Users' text enters it only as text nodes, never as HTML. Every address is
// relative, so that a proxy may serve it under any path.

const ALTERNATIVES = 3;
const LONGEST_WITH_ALTERNATIVES = 300; // characters; nobody compares versions of a longer text
const FORM_BYTES = 2000; // what a form adds to its file

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((e) => [e.id, e]));
let settings, languages;
let detected = null; // the language that the server last found, while the source is "auto"
let timer, underWay;

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

async function ask(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("The server does not answer. Check the connection, and try again.");
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server answered with the status ${response.status}.`);
}

function showError(message) {
  page.error.textContent = message;
  page.error.hidden = !message;
}

function warningItems(warnings) {
  return warnings.map((text) => element("li", {}, text));
}

// Languages

const languageOf = (code) => languages.find((language) => language.code === code);
const sourceCode = () => (page.source.value === "auto" ? detected : page.source.value);

function fillChoices(select, codes, preferred) {
  const named = codes.map(languageOf).sort((one, other) => one.name.localeCompare(other.name));
  select.replaceChildren(...named.map(({ name, code }) => new Option(name, code)));
  select.value = codes.includes(preferred) ? preferred : codes[0];
}

function fillTargets(preferred) {
  const sources = page.source.value === "auto" ? languages : [languageOf(page.source.value)];
  fillChoices(page.target, [...new Set(sources.flatMap(({ targets }) => targets))], preferred);
}

function markLanguage(box, code) {
  const isKnown = code && code !== "und";
  box.lang = isKnown ? code : "";
  box.dir = settings.rightToLeft.includes(code) ? "rtl" : "auto";
}

function showLanguages() {
  markLanguage(page.text, sourceCode());
  markLanguage(page.translation, page.target.value);
  markLanguage(page.alternatives, page.target.value);
  page.swap.disabled = !languageOf(page.target.value).targets.includes(sourceCode());
  const auto = page.source.querySelector("[value=auto]");
  if (auto) auto.text = detected ? `${languageOf(detected).name} (detected)` : "Detect language";
}

function swap() {
  const source = sourceCode();
  page.source.value = page.target.value;
  fillTargets(source);
  const isUpToDate = page.translation.ariaBusy !== "true" && page.translation.textContent;
  if (isUpToDate) page.text.value = page.translation.textContent;
  translate();
}

// Text

function showTranslation({ translatedText = "", warnings = [], alternatives = [] }) {
  page.translation.textContent = translatedText;
  page.translation.ariaBusy = "false";
  page.copy.disabled = !translatedText;
  page.copied.textContent = "";
  page.warnings.replaceChildren(...warningItems(warnings));
  page.others.hidden = !alternatives.length;
  const buttons = alternatives.map((text) => element("button", { onclick: takeAlternative }, text));
  page.alternatives.replaceChildren(...buttons.map((button) => element("li", {}, button)));
}

function takeAlternative({ target: button }) {
  const shown = page.translation;
  [shown.textContent, button.textContent] = [button.textContent, shown.textContent];
  page.copied.textContent = "";
}

async function translate() {
  clearTimeout(timer);
  underWay?.abort(); // the server then drops it too
  const { signal } = (underWay = new AbortController());
  const q = page.text.value;
  let answer = {};
  let problem = "";
  showLanguages();
  if (q.trim()) {
    page.translation.ariaBusy = "true";
    const body = JSON.stringify({
      q,
      source: page.source.value,
      target: page.target.value,
      alternatives: q.length <= LONGEST_WITH_ALTERNATIVES ? ALTERNATIVES : 0,
      api_key: page.key.value,
    });
    try {
      const headers = { "Content-Type": "application/json" };
      answer = await (await ask("translate", { method: "POST", headers, body, signal })).json();
    } catch (error) {
      problem = error.message;
    }
  }
  if (signal.aborted) return;
  detected = answer.detectedLanguage?.language ?? null;
  showLanguages();
  showTranslation(answer);
  showError(problem);
}

function translateSoon() {
  clearTimeout(timer);
  underWay?.abort();
  page.translation.ariaBusy = "true";
  timer = setTimeout(translate, settings.frontendTimeout);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(page.translation.textContent);
    page.copied.textContent = "Copied";
  } catch {
    // Browsers give that clipboard only to https and localhost, and a team's server may be neither.
    getSelection().selectAllChildren(page.translation);
    page.copied.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
  }
}

// Documents

async function fetchTranslation(file, fields) {
  if (file.size + FORM_BYTES > settings.fileSizeLimit) {
    throw new Error(`It is over the limit of ${settings.fileSizeLimit / 1e6} MB. Split it.`);
  }
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  body.set("file", file);
  const answer = await (await ask("translate_file", { method: "POST", body })).json();
  // Fetched at once, so that the link outlasts the server's copy.
  const response = await ask(`download_file/${answer.translatedFileUrl.split("/").pop()}`);
  const name = response.headers.get("Content-Disposition").split("UTF-8''").pop();
  return { name: decodeURIComponent(name), blob: await response.blob(), warnings: answer.warnings };
}

async function translateFiles(files) {
  // As they are now, though they may be changed while the files wait.
  const fields = {
    source: page.source.value,
    target: page.target.value,
    encoding: page.encoding.value.trim(),
    format: page.format.value.trim(),
    api_key: page.key.value,
  };
  const rows = files.map((file) => element("li", {}, element("bdi", {}, file.name), ": waiting"));
  page.files.prepend(...rows);
  for (const [index, file] of files.entries()) {
    const row = rows[index];
    row.lastChild.textContent = ": translating…";
    try {
      const { name, blob, warnings } = await fetchTranslation(file, fields);
      const properties = { href: URL.createObjectURL(blob), download: name };
      const link = element("a", properties, "Save ", element("bdi", {}, name));
      row.replaceChildren(link, element("ul", { className: "warnings" }, ...warningItems(warnings)));
      link.click();
    } catch (error) {
      row.className = "error";
      if (error.message.startsWith(file.name)) row.textContent = error.message;
      else row.lastChild.textContent = `: ${error.message}`;
    }
  }
}

function whileDragging(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") translateFiles([...event.dataTransfer.files]);
}

async function start() {
  const answers = await Promise.all([ask("frontend/settings"), ask("languages")]);
  [settings, languages] = await Promise.all(answers.map((answer) => answer.json()));
  const sources = languages.filter(({ targets }) => targets.length).map(({ code }) => code);
  fillChoices(page.source, sources, settings.language.source.code);
  if (sources.length > 1) page.source.prepend(new Option("", "auto"));
  const own = navigator.language.split("-")[0];
  const isOffered = languageOf(page.source.value).targets.includes(own);
  fillTargets(isOffered ? own : settings.language.target.code);
  page["key-row"].hidden = !settings.keyRequired;
  if (settings.keyRequired) page.key.focus();

  page.text.oninput = page.key.oninput = translateSoon;
  page.source.onchange = () => {
    fillTargets(page.target.value);
    translate();
  };
  page.target.onchange = translate;
  page.swap.onclick = swap;
  page.copy.onclick = copy;
  page.choose.onclick = () => page.file.click();
  page.file.onchange = () => {
    translateFiles([...page.file.files]);
    page.file.value = ""; // so that choosing the same file again is a change
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, whileDragging);
  await translate();
}

start().catch((error) => showError(error.message));
