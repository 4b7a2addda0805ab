// Follows a running analysis, and reloads the page when it has ended.

import { say, send } from "./requests.js";

const RETRY_MS = 2000;

const bar = document.querySelector("[data-watch]");
while (bar) {
  const { faults, ended, stage, share } = await send(bar.dataset.watch);
  if (ended) {
    location.reload();
    break;
  }
  if (faults) {
    say(document, faults[0].text);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  } else {
    bar.value = share;
    say(
      document,
      stage === "queued" ? "Waiting for its turn…" : `${stage[0].toUpperCase()}${stage.slice(1)}…`,
    );
  }
}
