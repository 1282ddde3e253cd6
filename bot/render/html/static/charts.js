// Draws each figure's JSON with Plotly, in the colours of the stylesheet.
"use strict";

// The server names colours as `var(--blue)`, which Plotly cannot read.
function parseWithColours(json) {
  const style = getComputedStyle(document.documentElement);
  return JSON.parse(json, (key, value) =>
    key.endsWith("color") && /^var\(--\w+\)$/.test(value) ? style.getPropertyValue(value.slice(4, -1)).trim() : value,
  );
}

async function draw(plot) {
  const { data, layout } = parseWithColours(plot.nextElementSibling.textContent);
  layout.font.family = getComputedStyle(plot).fontFamily;
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // a finger scrolls the page
  await Plotly.newPlot(plot, data, layout, { responsive: true, displayModeBar: false, showTips: false });

  const linkOf = (event) => event.points[0]?.customdata;
  plot.on("plotly_hover", (event) => plot.classList.toggle("linked", Boolean(linkOf(event))));
  plot.on("plotly_unhover", () => plot.classList.remove("linked"));
  plot.on("plotly_click", (event) => linkOf(event) && window.open(linkOf(event), "_blank", "noopener"));
}

const drawAll = () => document.querySelectorAll(".plot").forEach(draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
drawAll();
