// Code that all pages share. Text enters a page only as text nodes, never as markup.
"use strict";

function readPageData() {
  return JSON.parse(document.getElementById("data").textContent);
}

// Return a new `tag` element. Each of `children` is an element or a string.
function createElement(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Return the element for `row`, a list of [role, text] pairs.
function createRowElement(row) {
  return createElement("div", { class: "row" }, ...row.map(([role, text]) => createElement("span", { class: role }, text)));
}

document.getElementById("theme")?.addEventListener("click", () => {
  const root = document.documentElement;
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
});

