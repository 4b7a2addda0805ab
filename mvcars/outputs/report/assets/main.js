// Starts the page: the table first, then the figures from the top, answering the reader between them.

function refit(printing) {
  document.body.classList.toggle("printing", printing);
  document.querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.relayout(node, { autosize: true }));
}

startTable();
onClick("#copy", (button) => {
  getSelection().selectAllChildren(byId("methods-text"));
  // The clipboard API is withheld from sandboxed pages and from plain HTTP, where reports are often read.
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected: now copy it";
});
addEventListener("beforeprint", () => refit(true));
addEventListener("afterprint", () => refit(false));

await plotlyLoaded;
for (const node of document.querySelectorAll("[data-figure]")) {
  await FIGURES[node.dataset.figure](node, Number(node.dataset.index));
  node.dataset.drawn = "";
  await new Promise((resume) => setTimeout(resume));
}
document.body.dataset.ready = "";
