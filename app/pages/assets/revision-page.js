// The page that changes a stored study's sample sheet.

import { showFaults } from "./faults.js";
import { onSubmit, say, send } from "./requests.js";
import { SheetEditor } from "./sheet-editor.js";

const form = document.getElementById("revision");
const editor = new SheetEditor(document.getElementById("editor"));

editor.open(JSON.parse(form.dataset.sheet));
onSubmit(form, async () => {
  say(form, "Saving…");
  const name = document.getElementById("study-name").value.trim();
  const answer = await send(`${form.action}?${new URLSearchParams({ name })}`, { body: editor.toFile() });
  say(form, "");
  if (answer.faults) return showFaults(form, answer.faults);
  sessionStorage.clear();
  location.assign(answer.location);
});
