// Shows each fault beside the field or the file that it names, and any other above the form's button.

import { element, unfold } from "./elements.js";

/** `focus` also takes the person to the first one, which suits a button's press but not a check in passing. */
export function showFaults(form, faults, { focus = true } = {}) {
  const places = [...form.querySelectorAll("[data-faults]")];
  for (const place of places) place.replaceChildren();
  for (const control of form.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");

  for (const fault of faults) {
    const place = placeOf(fault, places);
    const where = [fault.file, fault.where].filter(Boolean).join(", ");
    const text = where ? [element("b", {}, `${where}: `), fault.text] : [fault.text];
    place.append(element("p", { className: "fault", role: "alert", tabIndex: -1 }, ...text));
    form.querySelector(`[aria-describedby~="${place.id}"]`)?.setAttribute("aria-invalid", "true");
    place.closest(".field")?.removeAttribute("hidden");
    unfold(place);
  }
  const first = form.querySelector(".fault");
  if (first && focus) {
    const control = first.closest(".field, #editor")?.querySelector("[aria-invalid]:not(fieldset)");
    (control ?? first).focus({ preventScroll: true });
    first.scrollIntoView({ block: "center" });
  }
}

function placeOf(fault, places) {
  const named = (name) => places.find((place) => place.dataset.faults === name);
  // A workbook's faults name the worksheet after the file.
  const ofFile = places.find(({ dataset: { file } }) => file && `${fault.file},`.startsWith(`${file},`));
  return named(fault.field) || ofFile || named("form");
}
