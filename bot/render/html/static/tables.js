// Sorting, searching, folding and keys for tables, heat maps and menus. Without this script they simply show everything.
"use strict";

// What a visitor chose on the page lives in its address, so that Back and a copied link keep it.
const chosen = new URLSearchParams(location.search);
const isOurs = (name) => name === "open" || /\.(search|sort|all)$/.test(name);

function withChoices(address) {
  const url = new URL(address);
  const others = [...url.searchParams].filter(([name]) => !isOurs(name));
  url.search = new URLSearchParams([...others, ...[...chosen].filter(([name]) => isOurs(name))]);
  return url;
}

// These links lead to the same page with another period, branch or measure.
function updateLinks() {
  document.querySelectorAll(".choices a, .menu a[href]").forEach((link) => (link.href = withChoices(link.href)));
}

function remember(name, values) {
  chosen.delete(name);
  values.forEach((value) => chosen.append(name, value));
  updateLinks();
  history.replaceState(null, "", withChoices(location.href));
}

const hasAllWords = (text, query) => query.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));

function enhanceTable(panel) {
  const body = panel.querySelector("tbody");
  const headers = [...panel.querySelectorAll("thead th")];
  const search = panel.querySelector("input[type=search]");
  const more = panel.querySelector(".more");
  const noMatch = panel.querySelector(".no-match");
  const rows = [...body.rows];
  const texts = new Map(rows.map((row) => [row, [...row.cells].map((cell) => cell.textContent).join(" ")]));

  function showMatches() {
    const limit = chosen.has(`${panel.id}.all`) ? Infinity : Number(panel.dataset.rows);
    let matches = 0;
    for (const row of rows) row.hidden = !hasAllWords(texts.get(row), search?.value ?? "") || ++matches > limit;
    more.hidden = matches <= limit;
    more.textContent = `Show all ${matches}`;
    noMatch.textContent = matches ? "" : "Nothing matches.";
    noMatch.classList.toggle("empty", !matches);
  }

  function sortBy(header, descending) {
    const valueOf = (row) => {
      const cell = row.cells[header.cellIndex];
      if (cell.dataset.value) return Number(cell.dataset.value);
      return header.classList.contains("number") ? "" : cell.textContent.trim(); // "no price" is no number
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
  }

  for (const header of headers) {
    const [title, sort] = [header.textContent, chosen.get(`${panel.id}.sort`)];
    if (sort === title || sort === `-${title}`) sortBy(header, sort !== title);
    header.querySelector("button").addEventListener("click", () => {
      const current = header.getAttribute("aria-sort");
      const descending = current ? current === "ascending" : header.classList.contains("number");
      sortBy(header, descending);
      showMatches();
      remember(`${panel.id}.sort`, [descending ? `-${title}` : title]);
    });
  }
  if (search) search.value = chosen.get(`${panel.id}.search`) ?? "";
  search?.addEventListener("input", () => {
    showMatches();
    remember(`${panel.id}.search`, search.value ? [search.value] : []);
  });
  more.addEventListener("click", () => {
    const next = rows.filter((row) => !row.hidden).at(-1).nextElementSibling;
    remember(`${panel.id}.all`, [1]);
    showMatches();
    next?.querySelector("a")?.focus({ preventScroll: true }); // the button that had the focus is gone
  });
  showMatches();
}

// A heat map can have hundreds of links. It is one stop for Tab, and the arrow keys move within it.
// Left and right run on into the next row, and up and down take its nearest cell, so that gaps cut no cell off.
function enhanceHeatMap(table) {
  const links = [...table.querySelectorAll("a")];
  links.forEach((link, index) => (link.tabIndex = index ? -1 : 0));
  table.addEventListener("keydown", (event) => {
    const from = event.target;
    const nearestIn = (row) => {
      const distance = (link) => Math.abs(link.parentElement.cellIndex - from.parentElement.cellIndex);
      return [...(row?.querySelectorAll("a") ?? [])].sort((a, b) => distance(a) - distance(b))[0];
    };
    const move = {
      ArrowLeft: () => links[links.indexOf(from) - 1],
      ArrowRight: () => links[links.indexOf(from) + 1],
      ArrowUp: () => nearestIn(from.closest("tr").previousElementSibling),
      ArrowDown: () => nearestIn(from.closest("tr").nextElementSibling),
    }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    const to = move() ?? from;
    [from.tabIndex, to.tabIndex] = [-1, 0];
    to.focus();
  });
}

function keepOpenMatrices(matrices) {
  for (const matrix of matrices) {
    if (chosen.has("open")) matrix.open = chosen.getAll("open").includes(matrix.dataset.name);
    matrix.addEventListener("toggle", () => {
      const open = matrices.filter((one) => one.open).map((one) => one.dataset.name);
      const isDefault = open.length === 1 && matrices[0].open;
      remember("open", isDefault ? [] : open.length ? open : [""]);
    });
  }
}

// The menu lists the period's busiest branches. Its last link leads to any other, by the name that was typed.
function enhanceBranchMenu(menu) {
  const search = menu.querySelector("input");
  const links = [...menu.querySelectorAll("a[href]")];
  const other = menu.querySelector("a:not([href])");
  const exactMatch = () => links.find((link) => link.textContent === search.value.trim());
  menu.addEventListener("toggle", () => menu.open && search.focus());
  search.addEventListener("input", () => {
    const name = search.value.trim();
    links.forEach((link) => (link.hidden = !hasAllWords(link.textContent, name)));
    const url = new URL(links[0].href);
    url.searchParams.set("branch", name);
    Object.assign(other, { href: url, textContent: `Show “${name}”`, hidden: !/^\S+$/.test(name) || !!exactMatch() });
  });
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") (exactMatch() ?? menu.querySelector("a:not([hidden])"))?.click();
  });
}

document.querySelectorAll("[data-rows]").forEach(enhanceTable);
document.querySelectorAll(".heat table").forEach(enhanceHeatMap);
document.querySelectorAll(".menu").forEach(enhanceBranchMenu);
keepOpenMatrices([...document.querySelectorAll(".heat")]);
updateLinks();

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    const menu = document.querySelector(".menu[open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  } else if (event.key === "/" && !event.target.matches("input")) {
    const search = document.querySelector("#jobs input") ?? document.querySelector(".panel input[type=search]");
    if (search) event.preventDefault();
    search?.focus();
  }
});
