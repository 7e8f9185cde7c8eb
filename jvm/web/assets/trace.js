// The trace page's controls. Their whole state is in the URL: #step=12&by=bytecode&detail=2&view=steps

const getById = (id) => document.getElementById(id);
const queryAll = (selector) => document.querySelectorAll(selector);

class Viewer {
  constructor(trace) {
    this.trace = trace;
    this.hasInstructions = trace.level === "x86";
    this.playTimer = this.urlTimer = 0;
    getById("title").textContent = trace.title;
    getById("model").textContent = `model ${trace.model ?? 17}`;
    getById("slider").max = trace.steps.length;
    document.querySelector('[data-by="instruction"]').disabled = !this.hasInstructions;
    const rows = createTimelineRows(trace, (step) => this.select({ step, view: "steps" }));
    getById("timeline").replaceChildren(rows.length ? "" : createComment("None of the program's classes was loaded."));
    for (const row of rows) getById("timeline").append(row);
    this.addListeners();
    this.readUrl();
  }

  readUrl() {
    const url = new URLSearchParams(location.hash.slice(1));
    const readChoice = (name, choices) => choices.find((choice) => String(choice) === url.get(name)) ?? choices[0];
    this.select({
      step: (parseInt(url.get("step"), 10) || 1) - 1,
      by: readChoice("by", ["bytecode", ...UNITS]),
      detail: readChoice("detail", [2, 1, 3]),
      view: readChoice("view", ["steps", "classes"]),
    });
  }

  select(choices) {
    const selection = (this.selection = { ...this.selection, ...choices });
    selection.step = Math.max(0, Math.min(selection.step, this.trace.lastStep));
    if (selection.by === "instruction" && !this.hasInstructions) selection.by = "bytecode";
    this.render();
    // Browsers refuse to change the URL as often as a held key repeats.
    clearTimeout(this.urlTimer);
    const hash = `#${new URLSearchParams({ ...selection, step: selection.step + 1 })}`;
    this.urlTimer = setTimeout(() => history.replaceState(null, "", hash), 100);
  }

  // Stepping by instruction makes sense only beside the machine code.
  selectUnit(by) {
    this.select(by === "instruction" && this.hasInstructions ? { by, detail: 3 } : { by });
  }

  selectDetail(detail) {
    const by = this.selection.by === "instruction" ? "bytecode" : this.selection.by;
    this.select({ detail, by: detail === 3 ? "instruction" : by, view: "steps" });
  }

  moveStep(direction) {
    this.select({ step: this.trace.findAdjacentStep(this.selection.step, this.selection.by, direction) });
  }

  setPlaying(isPlaying) {
    clearInterval(this.playTimer);
    if (isPlaying && this.selection.step === this.trace.lastStep) this.select({ step: 0 });
    const tick = () => (this.selection.step < this.trace.lastStep ? this.moveStep(1) : this.setPlaying(false));
    this.playTimer = isPlaying ? setInterval(tick, 1000 / getById("speed").value) : 0;
    getById("play").textContent = isPlaying ? "Pause" : "Play";
  }

  addListeners() {
    const onClick = (selector, action) =>
      queryAll(selector).forEach((button) => button.addEventListener("click", () => action(button.dataset)));
    onClick("button[data-view]", ({ view }) => this.select({ view }));
    onClick("button[data-detail]", ({ detail }) => this.selectDetail(Number(detail)));
    onClick("button[data-by]", ({ by }) => this.selectUnit(by));
    onClick("#back", () => this.moveStep(-1));
    onClick("#forward", () => this.moveStep(1));
    onClick("#play", () => this.setPlaying(!this.playTimer));
    getById("speed").addEventListener("change", () => this.setPlaying(Boolean(this.playTimer)));
    getById("slider").addEventListener("input", ({ target }) => {
      const number = target.valueAsNumber; // counts from 1
      this.select({ step: number > this.trace.lastStep ? number : this.trace.findAdjacentStep(number, this.selection.by, -1) });
    });
    addEventListener("hashchange", () => this.readUrl());
    addEventListener("resize", () => this.render());
    addEventListener("scroll", drawArrows, true);
    addEventListener("keydown", (event) => this.onKey(event));
    for (const type of ["mouseover", "focusin"]) addEventListener(type, ({ target }) => showTooltip(target));
  }

  onKey(event) {
    const stepBy = (unit) => () => {
      this.selectUnit(unit);
      this.moveStep(event.shiftKey ? -1 : 1);
    };
    const action = {
      arrowright: () => this.moveStep(1),
      arrowleft: () => this.moveStep(-1),
      pagedown: () => this.moveStep(1), // what a presenter's clicker sends
      pageup: () => this.moveStep(-1),
      home: () => this.select({ step: 0 }),
      end: () => this.select({ step: this.trace.lastStep }),
      l: stepBy("line"),
      b: stepBy("bytecode"),
      i: stepBy("instruction"),
      p: () => this.setPlaying(!this.playTimer),
      c: () => this.select({ view: this.selection.view === "steps" ? "classes" : "steps" }),
      1: () => this.selectDetail(1),
      2: () => this.selectDetail(2),
      3: () => this.selectDetail(3),
      "?": () => getById("keys").togglePopover(),
    }[event.key.toLowerCase()];
    if (event.key === "Escape") getById("tip").hidden = true;
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  render() {
    const { trace, selection } = this;
    const { step, by, detail, view } = selection;
    const earlier = trace.findAdjacentStep(step, by, -1);
    // A trace ends after main's frame is gone. Unless one follows instructions, that frame is the better last view.
    const isBlank = by !== "instruction" && !trace.getState(step).method;
    const [now, before] = [trace.getState(isBlank ? earlier : step), trace.getState(earlier)];
    const isSameFrame = now.fp === before.fp && now.method?.name === before.method?.name;

    document.body.dataset.level = detail;
    for (const name of ["view", "detail", "by"]) {
      for (const button of queryAll(`button[data-${name}]`)) {
        button.setAttribute("aria-pressed", button.dataset[name] === String(selection[name]));
      }
    }
    for (const main of queryAll("main")) main.hidden = main.id !== view;
    getById("slider").value = step + 1;
    getById("count").textContent = `step ${(step + 1).toLocaleString("en")} of ${trace.steps.length.toLocaleString("en")}`;
    getById("tip").hidden = true;
    this.renderStatus(now, trace.getNotesBetween(earlier, step));

    if (view === "classes") {
      for (const row of queryAll("#timeline [data-step]")) row.classList.toggle("future", Number(row.dataset.step) > step);
      return;
    }
    for (const [id, pane] of Object.entries(PANES)) {
      const section = getById(id);
      const [title, rows] = section.offsetParent ? pane({ trace, now, before, detail, isSameFrame }) : ["", []];
      const [heading, body] = section.children;
      const scrolled = body.scrollTop;
      heading.textContent = heading.title = title;
      body.replaceChildren(...rows);
      body.scrollTop = id === "heap" ? 0 : scrolled;
      scrollToCurrentRow(body);
    }
    drawArrows();
  }

  renderStatus(now, notes) {
    const bytecode = findCurrentBytecode(now);
    const isLast = this.selection.step === this.trace.lastStep;
    const isAtBytecodeStart = now.begins !== "instruction";
    const position = now.method ? ` at ${now.method.name}@${now.bci}` : "the VM";
    const callers = now.callers?.length ? `, called from ${now.callers.join(" \u2190 ")}` : "";
    getById("where").replaceChildren(
      isAtBytecodeStart ? (isLast ? "Last: " : "Next: ") : "In ",
      bytecode ? createSpan("register running", bytecode.mnemonic) : "",
      position,
      createSpan("location", `, thread ${now.thread}${callers}`),
    );
    const summary = this.trace.glossary.opcodes[bytecode?.mnemonic]?.[1].map(([, text]) => text).join("") ?? "";
    const hint = this.selection.step ? "" : "Press \u2192 or Step to go on. Point at anything to have it explained.";
    getById("notes").replaceChildren(
      isLast ? createSpan("ending", `This is the last step. ${this.trace.end.reason}`) : "",
      notes.length ? createSpan("news", notes.join(" ")) : "",
      createSpan("location", hint || (notes.length ? "" : summary)),
    );
  }
}

// Scroll `body` only if its current row is near an edge, so that the content does not shift at every step.
function scrollToCurrentRow(body) {
  const current = body.querySelector(".now, .follow");
  if (!current) return;
  const [row, pane] = [current.getBoundingClientRect(), body.getBoundingClientRect()];
  if (current.matches(".follow")) {
    body.scrollTop += Math.max(row.bottom - pane.bottom, 0) || Math.min(row.top - pane.top, 0);
  } else if (row.top < pane.top + row.height || row.bottom > pane.bottom - 2 * row.height) {
    body.scrollTop += row.top - pane.top - Math.floor(pane.height / 3 / row.height) * row.height;
  }
}

function showTooltip(target) {
  const tip = getById("tip");
  const subject = target.closest?.(".explained");
  const rows = tooltips.get(subject) ?? [];
  tip.hidden = !rows.length;
  if (tip.hidden) return;
  subject.setAttribute("aria-describedby", "tip");
  tip.replaceChildren(...rows.map((row) => createRowElement(typeof row === "string" ? [["plain", row]] : row)));
  tip.style.left = "0";
  const box = subject.getBoundingClientRect();
  const isBelow = box.bottom + tip.offsetHeight + 8 < innerHeight;
  tip.style.top = `${Math.max(isBelow ? box.bottom + 4 : box.top - tip.offsetHeight - 4, 0)}px`;
  tip.style.left = `${Math.max(Math.min(box.left, innerWidth - tip.offsetWidth - 8), 0)}px`;
}

Trace.unpack(readPageData()).then((trace) => new Viewer(trace));
