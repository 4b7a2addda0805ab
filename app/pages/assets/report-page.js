// The page around a report: makes a link to share.

import { showFaults } from "./faults.js";
import { onSubmit, say, send } from "./requests.js";

const form = document.getElementById("share");
const link = document.getElementById("link");

onSubmit(form, async () => {
  const answer = await send(form.action, { body: new URLSearchParams(new FormData(form)) });
  showFaults(form, answer.faults ?? []);
  if (answer.faults) return;
  document.getElementById("shared").hidden = false;
  link.value = answer.url;
  link.focus();
  link.select();
  say(
    form,
    `Works until ${new Date(answer.expires_at).toLocaleDateString(undefined, { dateStyle: "long" })}.`,
  );
});

document.getElementById("copy").addEventListener("click", () => {
  link.select();
  // navigator.clipboard is absent over plain HTTP, which many labs' servers use.
  if (document.execCommand("copy")) say(form, "Copied.");
});
