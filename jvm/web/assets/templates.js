// The page of templates. The URL's fragment names the codelet that is shown.

const { codelets, functions, syntax: firstSyntax } = readPageData();
const [search, list, syntax, python, code] = ["search", "list", "syntax", "python", "code"].map((id) =>
  document.getElementById(id),
);
const byName = new Map(codelets.map((codelet) => [codelet.name, codelet]));
const toFragment = (name) => `#${encodeURIComponent(name)}`;
const formatOpcode = (opcode) => `0x${opcode.toString(16).padStart(2, "0")}`;
const TYPES = { I: "int", J: "long", F: "float", D: "double", B: "byte", C: "char", S: "short", A: "reference" };
Object.assign(TYPES, { R: "return address", "*": "(by the operand)", "[": "array" });
let matches = codelets;
let selected = null;

// Searching

function getSearchText(codelet) {
  const rows = Object.values(codelet.rows).flat();
  const pieces = rows.flat().filter(([role]) => role !== "address").map(([, text]) => text);
  return (codelet.text ??= [codelet.title, codelet.description, ...pieces].join(" ").replace(/ +/g, " ").toLowerCase());
}

// Return how well `codelet` matches `query`: lower is better, and -1 is no match.
function rankMatch(codelet, query) {
  const name = codelet.name.toLowerCase();
  const isOpcode = /^(\d+|0x[\da-f]+)$/.test(query) && Number(query) === codelet.opcode;
  const tests = [() => name === query || isOpcode, () => name.includes(query), () => getSearchText(codelet).includes(query)];
  return tests.findIndex((test) => test());
}

function filterCodelets() {
  const query = search.value.trim().toLowerCase().replace(/ +/g, " ");
  const ranked = codelets.map((codelet) => [query ? rankMatch(codelet, query) : 0, codelet]);
  matches = ranked.filter(([n]) => n >= 0).sort(([a], [b]) => a - b).map(([, codelet]) => codelet);
  list.replaceChildren(
    ...matches.map(({ name, opcode }) =>
      createElement("a", { href: toFragment(name), tabindex: -1 }, createElement("span", { class: "address" }, `${opcode ?? ""}`), name),
    ),
  );
  const count = matches.length ? `${matches.length} of ${codelets.length} codelets` : "Nothing matches";
  document.getElementById("count").textContent = count;
  if (query && matches.length) selectCodelet(matches[0]);
  else highlightSelectedLink();
}

function highlightSelectedLink() {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = list.children[matches.indexOf(selected)];
  link?.setAttribute("aria-current", "true");
  link?.scrollIntoView({ block: "nearest" });
}

function selectCodelet(codelet) {
  history.replaceState(null, "", toFragment(codelet.name));
  showCodelet(codelet);
}

// Showing a codelet

function showCodelet(codelet) {
  selected = codelet;
  document.title = `${codelet.name} - Hotplate's interpreter`;
  showSummary(codelet);
  showPython(codelet);
  showCode(codelet);
  python.scrollTop = code.scrollTop = 0;
  highlightSelectedLink();
}

function showSummary({ title, opcode, description, facts, effect, isOwn }) {
  const getTypeName = (type) => TYPES[type] ?? (type[0] === "[" ? `${TYPES[type[1]]}[]` : type);
  const formatStack = (types) => ["…", ...types.split(" ").filter(Boolean).map(getTypeName)].join(", ");
  const details = [
    isOwn && "your template",
    opcode !== null && `opcode ${opcode} (${formatOpcode(opcode)})`,
    effect && `stack: ${effect.split("→").map(formatStack).join(" → ")}`,
    ...facts,
  ];
  const line = createElement("span", { class: "location" }, details.filter(Boolean).join("  ·  "));
  document.getElementById("summary").replaceChildren(createElement("h2", {}, title), line, createElement("p", {}, description));
}

function showPython({ origins }) {
  const used = new Set(origins.flat().map(String));
  const [generator, ...macros] = new Set(origins.flat().map(([number]) => number));
  const renderFunction = (number) => {
    const { name, path, first, rows } = functions[number];
    const lines = rows.map((row, index) => {
      const line = createRowElement(row);
      line.dataset.line = first + index;
      if (used.has(`${number},${first + index}`)) {
        line.dataset.origins = `${number},${first + index}`;
        line.tabIndex = 0;
      }
      return line;
    });
    const summary = createElement("summary", {}, `${name}  `, createElement("span", { class: "location" }, `${path}:${first}`));
    return createElement("details", number === generator ? { open: "" } : {}, summary, ...lines);
  };
  const heading = macros.length ? [createElement("h4", {}, "Macros that add instructions")] : [];
  python.replaceChildren(renderFunction(generator), ...heading, ...macros.map(renderFunction));
}

function showCode({ rows, origins, targets }) {
  let instruction = 0;
  code.replaceChildren(
    ...rows[syntax.value].map((row) => {
      const line = createRowElement(row);
      if (row[0]?.[0] !== "address") return line;
      const target = targets[instruction];
      line.dataset.origins = origins[instruction++].join(" ");
      const operands = line.querySelector(".operands");
      if (byName.has(target)) operands.replaceChildren(createElement("a", { href: toFragment(target) }, operands.textContent));
      return line;
    }),
  );
}

// Highlighting a line and its counterparts

function highlightCounterparts({ target, type }) {
  const line = target.closest("[data-origins]");
  if (!line) return;
  const lineOrigins = line.dataset.origins.split(" ");
  const other = code.contains(line) ? python : code;
  for (const each of document.querySelectorAll(".lit")) each.classList.remove("lit");
  const counterparts = [...other.querySelectorAll("[data-origins]")].filter((each) =>
    each.dataset.origins.split(" ").some((origin) => lineOrigins.includes(origin)),
  );
  for (const each of [line, ...counterparts]) each.classList.add("lit");
  if (type !== "mouseover") counterparts[0]?.scrollIntoView({ block: "nearest" });
}

function showFragment() {
  const requested = codelets.find((codelet) => toFragment(codelet.name) === location.hash);
  showCodelet(requested ?? codelets.find((codelet) => codelet.isOwn) ?? byName.get("iadd") ?? codelets[0]);
}

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && event.target !== search) {
    search.focus();
    search.select();
  } else if (step && !event.target.closest("main, select")) {
    const next = matches[matches.indexOf(selected) + step];
    if (next) selectCodelet(next);
  } else return;
  event.preventDefault();
});
for (const type of ["mouseover", "focusin", "click"]) document.querySelector("main").addEventListener(type, highlightCounterparts);
search.addEventListener("input", filterCodelets);
syntax.addEventListener("change", () => showCode(selected));
addEventListener("hashchange", showFragment);

syntax.value = firstSyntax;
filterCodelets();
showFragment();
