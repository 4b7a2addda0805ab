// Making and replacing elements. A user's text only ever becomes text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Put each top element of the server's HTML in the place of the one with its id. */
export function swapIn(html) {
  for (const fresh of [...element("template", { innerHTML: html }).content.children]) {
    document.getElementById(fresh.id).replaceWith(fresh);
  }
}

/** Open the folded sections around an element. */
export function unfold(inner) {
  const fold = inner.closest("details");
  if (!fold) return;
  fold.open = true;
  unfold(fold.parentElement);
}
