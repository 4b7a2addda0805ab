// Unpacking what the page carries, and turning it into words. The scripts share one scope, in the order
// that page.py gives them.

const byId = (id) => document.getElementById(id);

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

function unpacked(id) {
  const stream = new Response(bytesOf(byId(id).textContent)).body.pipeThrough(
    new DecompressionStream("gzip"),
  );
  return new Response(stream, { headers: { "Content-Type": "text/javascript; charset=utf-8" } });
}

// A script with an address is compiled on another thread, while this one reads the rest of the page.
const plotlyScript = element("script", { src: URL.createObjectURL(await unpacked("plotly").blob()) });
const plotlyLoaded = new Promise((loaded) => plotlyScript.addEventListener("load", loaded));
document.head.append(plotlyScript);

if (document.readyState === "loading") {
  await new Promise((parsed) => document.addEventListener("DOMContentLoaded", parsed));
}
const { summary, features, ...charts } = await unpacked("numbers").json();
const allRows = features.id.map((_, row) => row);

// A feature's call has one bit for mvcars and one for BH.
const [NEITHER, GAINED, LOST, BOTH] = [0, 1, 2, 3];
const isDiscovery = (row) => features.call[row] === GAINED || features.call[row] === BOTH;
const statusOf = (row) => features.statuses[features.status[row]];
const isTested = (row) => statusOf(row).name === "tested";
const nameOf = (row) => features.annotations.gene?.[row] || features.id[row];

const count = (number) => number.toLocaleString("en");
const decimal = (number) => (number == null ? "" : number.toFixed(2).replace("-", "−"));
const signed = (number) => (number > 0 ? "+" : "") + decimal(number);

function probability(number) {
  if (number == null) return "";
  if (number === 0) return "< 1e-300";
  return number < 0.001 ? number.toExponential(2) : number.toPrecision(3);
}

// Users' text reaches the page through text nodes only, never as markup.
function element(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
