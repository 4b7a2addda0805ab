// The dialog that saves any figure for a paper.

import { features, job, nameOf, plotlyLoaded } from "./data.js";
import { byId, download, element, on } from "./dom.js";
import { specOf } from "./figures.js";
import { count } from "./format.js";
import { forPaper, swatches } from "./paper.js";
import { labelOf } from "./scatter.js";
import { findList, rowsNamed } from "./search.js";
import { current } from "./state.js";

const PIXELS_PER_INCH = 96;
const PNG_DPI = 600;
// The chunk that states this resolution (pHYs), and the length of the header that it follows; both in base 64.
const PNG_RESOLUTION = "AAAACXBIWXMAAFxGAABcRgEUlENB";
const PNG_HEADER = "data:image/png;base64,".length + 44;
const MOST_LABELS = 100;
// Width and height in millimetres. A journal's page is about 180 wide.
const PAPER_SIZES = { heatmap: [170, 200], correlations: [150, 150], setBars: [150, 110], profile: [85, 70] };
const PAPER_SIZE = [120, 100];

let source;
const setting = (name) => byId("saving").querySelector(`[name=${name}]`);

function numberSetting(name) {
  const { valueAsNumber, min, max } = setting(name);
  return Math.min(Math.max(valueAsNumber || 0, Number(min)), Number(max));
}

function paperSpec(everyPoint) {
  const pickers = [...byId("saving-colours").querySelectorAll("input")];
  const [width, height] = ["width", "height"].map((name) => (numberSetting(name) * PIXELS_PER_INCH) / 25.4);
  const size = { width, height, fontSize: (numberSetting("points") * PIXELS_PER_INCH) / 72 };
  const { rows, absent } = findList(setting("labels").value);
  const labelled = [...rows].slice(0, MOST_LABELS);
  const spec = specOf(source, { ...size, paper: true, everyPoint, labelled });
  const unplotted = rows.size - (spec.labelled ?? labelled).length;
  const points =
    job.listsAll || !spec.labelled
      ? "every point"
      : `the ${count(features.id.length)} features of this page only`;
  byId("saving-note").textContent = [
    absent.length ? `Not found: ${absent.join(", ")}.` : "",
    unplotted ? `Not labelled: ${count(unplotted)}, not in this plot or past the first ${MOST_LABELS}.` : "",
    spec.thinned ? `The file has ${points}; this preview draws those that overlap once.` : "",
  ].join(" ");
  const colours = new Map(pickers.map(({ dataset, value }) => [dataset.name, value]));
  return forPaper(spec, { ...size, title: setting("title").value, colours });
}

// Labels that the reader has dragged stay where they are, unless the labels or the size have changed.
function showPreview(keepLabels) {
  const { data, layout } = paperSpec(false);
  if (keepLabels) layout.annotations = byId("preview").layout.annotations;
  const config = { displayModeBar: false, edits: { annotationTail: true } };
  return Plotly.newPlot(byId("preview"), data, { ...layout, hovermode: false, dragmode: false }, config);
}

async function openSaving(button) {
  await plotlyLoaded;
  source = button.closest("figure").querySelector("[data-figure]");
  const { data, labelled } = specOf(source, { paper: true });
  [setting("width").value, setting("height").value] = PAPER_SIZES[source.dataset.figure] ?? PAPER_SIZE;
  setting("title").value = "";
  const alone = (row) =>
    [labelOf(row), nameOf(row)].find((name) => `${rowsNamed(name)}` === `${row}`) ?? features.id[row];
  setting("labels").value = labelled?.map(alone).join(", ") ?? "";
  byId("saving-labels").hidden = !labelled;
  const picker = ({ name, value }) =>
    element("label", {}, element("input", { type: "color", value, "data-name": name }), name);
  byId("saving-colours").replaceChildren(...swatches(data).map(picker));
  byId("saving").showModal();
  showPreview(false);
}

async function save({ dataset: { format } }) {
  const { data, layout } = paperSpec(true);
  layout.annotations = byId("preview").layout.annotations;
  const scale = format === "png" ? PNG_DPI / PIXELS_PER_INCH : 1;
  const address = await Plotly.toImage(
    { data, layout },
    { format, scale, width: layout.width, height: layout.height },
  );
  const file =
    format === "png" ? address.slice(0, PNG_HEADER) + PNG_RESOLUTION + address.slice(PNG_HEADER) : address;
  const subject = source.dataset.of ? nameOf(source.dataset.of) : source.closest("#part") && current().name;
  download(`${[source.dataset.figure, subject].filter(Boolean).join("-")}.${format}`, file);
}

export function startSaving() {
  on("click", ".save", openSaving);
  on("change", "#saving-settings :is(input, textarea)", (field) =>
    showPreview(field.type === "color" || field.name === "title"),
  );
  on("click", "[data-format]", save);
}
