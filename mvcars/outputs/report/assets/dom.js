// Small helpers for the page itself. Users' text reaches it through text nodes only, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export const numberCell = (text) => element("td", { class: "number" }, text);

// Listens on the document, since a comparison's part of the page is replaced when another is chosen.
export function on(type, selector, action) {
  document.addEventListener(type, (event) => {
    const node = event.target.closest?.(selector);
    if (node) action(node, event);
  });
}

export function download(name, address) {
  element("a", { href: address, download: name.replace(/[^\p{L}\p{N}.+-]+/gu, "_") }).click();
}

// The clipboard API is withheld from sandboxed pages and from plain HTTP, where reports are often read.
export function copy(text, button) {
  const holder = element("textarea", { class: "unseen", readonly: "" }, text);
  button.after(holder);
  holder.select();
  button.dataset.label ??= button.textContent;
  button.textContent = document.execCommand("copy") ? "Copied" : "The browser refused";
  holder.remove();
  button.focus();
  button.addEventListener("blur", () => button.replaceChildren(button.dataset.label), { once: true });
}
