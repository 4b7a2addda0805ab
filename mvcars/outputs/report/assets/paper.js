// A figure's spec, restyled for print: its size, its type, plain axes, and the colours that were chosen.

import { colour } from "./palette.js";
import { fullLayout, plain } from "./plotting.js";

const PAPER_FONT = "Arial, Helvetica, sans-serif";

// Each colour that can be chosen: its name, its present value, and how to set it.
export function swatches(data) {
  return data.flatMap((trace) => {
    if (trace.type === "heatmap") {
      return [0, trace.colorscale.length - 1].map((stop) => ({
        name: stop ? "High" : "Low",
        value: trace.colorscale[stop][1],
        set: (value) => trace.colorscale[stop].splice(1, 1, value),
      }));
    }
    const value = (trace.marker ?? trace.line)?.color;
    const alike = data.filter((each) => each === trace || (each.legendgroup ?? NaN) === trace.legendgroup);
    const set = (color) => {
      for (const each of alike)
        for (const part of ["marker", "line"]) each[part] &&= { ...each[part], color };
    };
    const name = new DOMParser().parseFromString(trace.name ?? "", "text/html").body.textContent;
    return name && typeof value === "string" ? { name, value, set } : [];
  });
}

export function forPaper({ data, layout }, { width, height, fontSize, title, colours }) {
  for (const { name, set } of swatches(data)) if (colours.has(name)) set(colours.get(name));
  const styled = { ...fullLayout(layout, PAPER_FONT, fontSize), width, height };
  for (const axis of [styled.xaxis, styled.yaxis].filter((each) => !each.fixedrange)) {
    Object.assign(axis, {
      showgrid: false,
      showline: true,
      linecolor: colour("ink"),
      ticks: "outside",
      ticklen: 3,
    });
  }
  if (title) {
    const place = { yref: "container", y: 1, yanchor: "top", pad: { t: 4 }, automargin: true };
    styled.title = { text: plain(title), font: { size: 1.15 * fontSize }, ...place };
    styled.margin = { ...styled.margin, t: styled.margin.t + 1.6 * fontSize };
  }
  return { data, layout: styled };
}
