// Sorting, searching, folding and keys for tables. Without this script a table simply shows all its rows.
"use strict";

function enhanceTable(panel) {
  const body = panel.querySelector("tbody");
  const headers = [...panel.querySelectorAll("thead th")];
  const search = panel.querySelector("input[type=search]");
  const more = panel.querySelector(".more");
  const noMatch = panel.querySelector(".no-match");
  const rows = [...body.rows];
  const texts = new Map(rows.map((row) => [row, [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase()]));
  let limit = Number(panel.dataset.rows);

  function showMatches() {
    const words = (search?.value ?? "").toLowerCase().split(/\s+/);
    let matches = 0;
    for (const row of rows) {
      row.hidden = !words.every((word) => texts.get(row).includes(word)) || ++matches > limit;
    }
    more.hidden = matches <= limit;
    more.textContent = `Show all ${matches}`;
    noMatch.textContent = matches ? "" : "Nothing matches.";
    noMatch.classList.toggle("empty", !matches);
  }

  function sortBy(header) {
    const current = header.getAttribute("aria-sort");
    const descending = current ? current === "ascending" : header.classList.contains("number");
    const valueOf = (row) => {
      const cell = row.cells[header.cellIndex];
      return cell.dataset.value ? Number(cell.dataset.value) : cell.textContent.trim();
    };
    rows.sort((first, second) => {
      const [a, b] = [valueOf(first), valueOf(second)];
      if (a === "" || b === "") return (a === "") - (b === ""); // blanks go last either way
      const order = typeof a === typeof b && typeof a === "number" ? a - b : `${a}`.localeCompare(b, "en", { numeric: true });
      return descending ? -order : order;
    });
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    body.append(...rows);
    showMatches();
  }

  headers.forEach((header) => header.querySelector("button").addEventListener("click", () => sortBy(header)));
  search?.addEventListener("input", showMatches);
  more.addEventListener("click", () => {
    const next = rows.filter((row) => !row.hidden).at(-1).nextElementSibling;
    limit = Infinity;
    showMatches();
    next?.querySelector("a")?.focus({ preventScroll: true }); // the button that had the focus is gone
  });
  showMatches();
}

// A heat map can have hundreds of links. It is one stop for Tab, and the arrow keys move within it.
function enhanceHeatMap(table) {
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  table.querySelectorAll("a").forEach((link, index) => (link.tabIndex = index ? -1 : 0));
  table.addEventListener("keydown", (event) => {
    const move = !event.altKey && !event.metaKey && moves[event.key];
    if (!move) return;
    event.preventDefault();
    let cell = event.target.parentElement;
    do cell = table.rows[cell.parentElement.rowIndex + move[0]]?.cells[cell.cellIndex + move[1]];
    while (cell && !cell.querySelector("a"));
    if (!cell) return;
    event.target.tabIndex = -1;
    cell.querySelector("a").tabIndex = 0;
    cell.querySelector("a").focus();
  });
}

document.querySelectorAll("[data-rows]").forEach(enhanceTable);
document.querySelectorAll(".heat table").forEach(enhanceHeatMap);

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    const menu = document.querySelector(".menu[open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  } else if (event.key === "/" && !event.target.matches("input")) {
    const search = document.querySelector("#jobs input") ?? document.querySelector("input[type=search]");
    if (search) event.preventDefault();
    search?.focus();
  }
});
