// The lists of a table's quantities and worksheets. Each shows only where there is something to choose.

import { element } from "./elements.js";

export class ReadingChoices {
  constructor(form) {
    this.form = form;
    this.lists = { quantity: form.elements.quantity, worksheet: form.elements.worksheet };
    this.reset();
  }

  reset() {
    for (const [name, list] of Object.entries(this.lists)) {
      this.form.elements[name].replaceWith(list);
      list.value = "";
    }
    this.offer({ quantity: [], worksheet: [] }, []);
  }

  offer(choices, faults) {
    for (const [name, values] of Object.entries(choices)) {
      const list = this.lists[name];
      if (!list.isConnected) continue;
      const chosen = list.value;
      const offered = [...new Set([...values, chosen])].filter(Boolean).sort();
      list.replaceChildren(list.options[0], ...offered.map((value) => new Option(value, value)));
      list.value = chosen;
      list.closest(".field").hidden = offered.length < 2 && !chosen;
    }
    // Where only a fault's own words name the choices, the answer is typed.
    for (const list of faults.map(({ field }) => this.lists[field])) {
      if (!list?.isConnected || list.length > 1) continue;
      const typed = element("input", { id: list.id, name: list.name });
      typed.setAttribute("aria-describedby", list.getAttribute("aria-describedby"));
      list.replaceWith(typed);
    }
  }
}
