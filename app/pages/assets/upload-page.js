// The page of a new study: has the files read after each change, and stores them when the person goes on.

import { swapIn } from "./elements.js";
import { showFaults } from "./faults.js";
import { FileSlots, sizeInWords } from "./file-slots.js";
import { ReadingChoices } from "./reading-choices.js";
import { latestOnly, onSubmit, say } from "./requests.js";
import { SheetEditor } from "./sheet-editor.js";

// Several ticks in a row are sent as one change.
const SETTLE_MS = 600;
const READ_OPTIONS = "#scale, #auxiliary_scale, #quantity, #worksheet";

const form = document.getElementById("upload");
const bar = form.querySelector("progress");
const editButton = document.getElementById("edit-sheet");
const studyName = document.getElementById("study-name");
const server = latestOnly();
const reading = new ReadingChoices(form);
const slots = new FileSlots(form, filesChanged);
const editor = new SheetEditor(document.getElementById("editor"), previewSoon);

/** The sheet of the file in the `samples` slot, once it has been read. */
let sheetOfFile = null;
/** Whether the editor's samples came from the table's column names, and so change with them. */
let suggested = true;
let timer;
let previewing = Promise.resolve();

form.addEventListener("change", ({ target }) => {
  if (!target.matches(READ_OPTIONS)) return;
  if (target.name === "worksheet") form.elements.quantity.value = "";
  if (suggested && ["quantity", "worksheet"].includes(target.name)) editor.close();
  preview();
});
editButton.addEventListener("click", () => {
  const { name, lastModified } = slots.files.get("samples");
  slots.hold("samples", undefined);
  editor.open(sheetOfFile, `${name} ${lastModified}`);
  suggested = false;
  editButton.hidden = true;
  editor.table.querySelector("input").focus();
  preview();
});
studyName.value = sessionStorage.getItem(studyName.id) ?? "";
studyName.addEventListener("input", () => sessionStorage.setItem(studyName.id, studyName.value));
onSubmit(form, save);

function filesChanged(names) {
  if (names.includes("samples") || (suggested && names.includes("primary"))) editor.close();
  if (names.includes("primary")) {
    form.elements.scale.value = "";
    reading.reset();
  }
  if (names.includes("auxiliary")) form.elements.auxiliary_scale.value = "";
  preview();
}

function previewSoon() {
  clearTimeout(timer);
  timer = setTimeout(preview, SETTLE_MS);
}

function preview() {
  clearTimeout(timer);
  previewing = showPreview();
}

async function showPreview() {
  server.cancel();
  const answer = slots.files.has("primary") ? await upload(`${form.action}/preview`, body()) : {};
  if (!answer) return;
  for (const account of form.querySelectorAll("[id^=account-]")) account.replaceChildren();
  swapIn(answer.accounts ?? "");
  reading.offer(answer.choices ?? {}, answer.faults ?? []);
  showFaults(form, answer.faults ?? [], { focus: false });
  idle(answer.accounts ? "The files have been read." : "");

  sheetOfFile = slots.files.has("samples") ? answer.sheet : null;
  editButton.hidden = !sheetOfFile;
  if (answer.sheet && !slots.files.has("samples") && !editor.isOpen) {
    editor.open(answer.sheet);
    suggested = true;
    if (!editor.usesEverySample) await showPreview();
  }
}

async function save() {
  const wasShown = editor.isOpen || slots.files.has("samples");
  await previewing;
  clearTimeout(timer);
  if (!slots.files.has("primary")) {
    return showFaults(form, [{ field: "primary", text: "Add your table of measurements." }]);
  }
  // Guessed conditions are never stored before the person has had them on the page.
  if (!wasShown) {
    if (!editor.isOpen) await showPreview();
    return (form.querySelector(".fault") ?? editor.table.querySelector("[type=text]"))?.focus();
  }
  if (editor.isOpen && editor.blanks().length) return askForConditions(editor.blanks());

  const sent = body();
  if (studyName.value.trim()) sent.set("tags", form.dataset.nameTag + studyName.value.trim());
  const answer = await upload(form.action, sent);
  if (!answer) return;
  if (answer.location) {
    // The next study may have the same sample names and other conditions.
    sessionStorage.clear();
    idle("");
    return location.assign(answer.location);
  }
  showFaults(form, answer.faults);
  idle("");
}

function askForConditions(inputs) {
  const count = inputs.length === 1 ? "One sample has" : `${inputs.length} samples have`;
  showFaults(form, [{ field: "editor", text: `${count} no condition. Type one, or untick the sample.` }]);
  for (const input of inputs) input.setAttribute("aria-invalid", "true");
  inputs[0].focus();
}

function body() {
  const data = new FormData();
  for (const { name, value } of form.querySelectorAll(READ_OPTIONS)) if (value) data.set(name, value);
  for (const [name, file] of slots.files) data.set(name, file);
  if (editor.isOpen) data.set("samples", editor.toFile());
  return data;
}

async function upload(url, data) {
  const size = [...slots.files.values()].reduce((sum, file) => sum + file.size, 0);
  if (size > form.dataset.mostBytes) {
    const sizes = `${sizeInWords(size)}, and this server takes ${sizeInWords(form.dataset.mostBytes)}`;
    return { faults: [{ field: "primary", text: `The files come to ${sizes}. Compress them with gzip.` }] };
  }
  const onProgress = (share) => {
    say(form, share < 1 ? "Sending the files…" : "Reading the files…");
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
  };
  bar.hidden = false;
  onProgress(0);
  return await server.send(url, { body: data, onProgress });
}

function idle(text) {
  bar.hidden = true;
  say(form, text);
}
