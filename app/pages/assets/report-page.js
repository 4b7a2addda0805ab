// The page around a report: keeps the report's state in the address, and makes a link to share.

import { showFaults } from "./faults.js";
import { onSubmit, say, send } from "./requests.js";

const form = document.getElementById("share");
const link = document.getElementById("link");

const frame = document.querySelector("iframe");
const fullPage = document.getElementById("full-page");

fullPage.hash = location.hash;
frame.src = fullPage.href;
addEventListener("message", ({ source, data }) => {
  if (source !== frame.contentWindow || typeof data?.reportHash !== "string") return;
  fullPage.hash = data.reportHash;
  history.replaceState(null, "", location.pathname + fullPage.hash);
});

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
