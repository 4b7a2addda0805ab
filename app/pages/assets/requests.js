// Requests to the server. A form is sent from here and never reloaded, so a refusal loses nothing typed.

const NO_ANSWER =
  "The server did not answer, or a file has changed since you chose it. Check the connection, or choose " +
  "the file again, and try once more.";

/** The server's JSON, or `faults` that say why there is none. It is null if `signal` cut the request off. */
export function send(url, { body, signal, onProgress } = {}) {
  // fetch cannot tell how much of an upload has gone.
  const request = new XMLHttpRequest();
  request.open(body ? "POST" : "GET", url);
  request.setRequestHeader("Accept", "application/json");
  request.responseType = "json";
  if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  signal?.addEventListener("abort", () => request.abort());
  return new Promise((resolve) => {
    request.onloadend = () => {
      const text = request.status
        ? `The server answered with error ${request.status}. Try again.`
        : NO_ANSWER;
      resolve(signal?.aborted ? null : (request.response ?? { faults: [{ text }] }));
    };
    request.send(body);
  });
}

/** A `send` that cuts off its previous request, so that only the newest answer counts. */
export function latestOnly() {
  let controller;
  const next = () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
  return { send: (url, options) => send(url, { ...options, signal: next() }), cancel: next };
}

/** Run `handler` in place of the form's own submission, one call at a time. */
export function onSubmit(form, handler) {
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await handler();
    } finally {
      busy = false;
    }
  });
}

export function say(container, text) {
  container.querySelector("[role=status]").textContent = text;
}
