// The panes. Each takes a context, { trace, now, before, detail, isSameFrame }, and returns a title and rows.

const MAX_CONTEXT_ROWS = 150; // of a long source file or method, on either side of the current row
const MAX_SHOWN_FIELDS = 10;
const OBJECT_COLOR_COUNT = 4;
const DESCRIBED_SLOTS = ["return_address", "method", "mirror", "cache", "bcp", "monitor.obj"]; // the others show bits
const REGISTER_CLASSES = { r13: "running", rip: "running", r14: "local", rsp: "operand", rbp: "fixed" };

const createSpan = (kind, ...children) => createElement("span", { class: kind }, ...children);
const createLine = (kind, ...children) => createElement("div", { class: `line ${kind}` }, ...children);
const createComment = (text) => createElement("div", { class: "remark" }, text);
const classIf = (name, condition) => (condition ? ` ${name}` : "");
const getSimpleTypeName = (type) => type.slice(type.lastIndexOf(".") + 1);
const findCurrentBytecode = (state) => state.bytecodes.find((bytecode) => bytecode.bci === state.bci);

const tooltips = new WeakMap();

// Give `node` a tooltip and return it. Each of `rows` is a string or a row of spans.
function addTooltip(node, rows, isTabStop = true) {
  tooltips.set(node, rows.filter(Boolean));
  node.classList.add("explained");
  if (isTabStop) node.tabIndex = 0;
  return node;
}

function selectContextRows(items, index) {
  const start = Math.max(index - MAX_CONTEXT_ROWS, 0);
  return items.slice(start, Math.max(index, 0) + MAX_CONTEXT_ROWS).map((item, n) => [item, start + n]);
}

// An object has the same color wherever it appears.
function getObjectColorClass({ now }, address) {
  const index = now.objects.findIndex((object) => object.address === address);
  return index < 0 ? "" : `object-${index % OBJECT_COLOR_COUNT}`;
}

function renderValue(context, { text, target }) {
  const color = getObjectColorClass(context, target);
  const short = color ? text.replace(/@0x\w+(\w{5})$/, context.detail > 1 ? "@\u2026$1" : "") : text;
  const value = createSpan(`value ${color}`, short);
  if (!color) return [value];
  return [value, createElement("span", { class: `pointer ${color}`, "data-target": target })];
}

function renderSourcePane({ now }) {
  const number = findCurrentBytecode(now)?.line ?? -1;
  const title = now.method?.file || "Source";
  if (!now.method || number < 1 || number > now.method.source.length) {
    const isMissing = number > 0;
    return [title, [createComment(isMissing ? "Not found; --sourcepath says where to look." : "No source line runs here.")]];
  }
  const rows = selectContextRows(now.method.source, number).map(([text, index]) => {
    // The pane is narrow, so indentation is halved, and a comment moves up to its code.
    const narrow = text.replace(/^( +)\1/, "$1");
    const [, code, comment] = narrow.match(/^([^"]*?)(\/\/.*|\/\*.*)$/) ?? ["", narrow, ""];
    const body = createSpan("value", code.trim() ? `${code.trimEnd()} ` : code, createSpan("location", comment));
    return addTooltip(createLine(classIf("now", index + 1 === number), createSpan("number", index + 1), body), [text.trim()], false);
  });
  return [title, rows];
}

function renderBytecodePane({ trace, now, before, detail, isSameFrame }) {
  if (!now.bytecodes.length) return ["Bytecodes", [createComment("No bytecodes run here.")]];
  const current = findCurrentBytecode(now);
  const rows = selectContextRows(now.bytecodes, now.bytecodes.indexOf(current)).map(([bytecode, index]) => {
    const { bci, code, mnemonic, operands, meaning, originalMnemonic } = bytecode;
    const old = isSameFrame && before.bytecodes[index]?.mnemonic;
    const isRewritten = old && old !== mnemonic;
    const help = [...(trace.glossary.opcodes[mnemonic.split(" ")[0]] ?? []), `Its bytes here: ${code}  ${meaning}`];
    return createLine(
      classIf("now", bytecode === current) + classIf("same-line", bytecode.line >= 0 && bytecode.line === current?.line),
      createSpan("number", bci),
      detail === 2 ? createSpan("bytes", code) : "",
      isRewritten ? createElement("del", {}, old) : "",
      addTooltip(createSpan("mnemonic" + classIf("rewritten", originalMnemonic) + classIf("new", isRewritten), mnemonic), help, bytecode === current),
      createSpan("value", operands, " ", createSpan("annotation", meaning), originalMnemonic && !isRewritten ? createSpan("was", ` was ${originalMnemonic}`) : ""),
    );
  });
  return [`Bytecodes of ${now.method.name}`, rows];
}

// Registers

function getFullRegisterName(name) {
  const legacy = name.match(/^[re]?([abcd])[xl]$/) ?? name.match(/^[re]?(si|di|sp|bp)l?$/);
  if (legacy) return `r${legacy[1]}${legacy[1].length === 1 ? "x" : ""}`;
  return name.match(/^(r\d+)[dwb]?$/)?.[1] ?? name.match(/^xmm\d+$/)?.[0];
}

function getRegisterClass(context, name) {
  const [bits, meaning] = context.now[name] ?? ["", ""];
  if (context.now.operands.at(-1)?.location === name) return "operand";
  if (REGISTER_CLASSES[name]) return REGISTER_CLASSES[name];
  if (/^ConstantPoolCache|^flags: |(cache|field|method|indy) (index|entr)|, offset of |CacheEntry|Resolved\w+Entry/.test(meaning)) return "cache";
  return getObjectColorClass(context, bits) || (/^\d+, opcode /.test(meaning) ? "running" : "neutral");
}

function getRegisterTooltip({ trace, now }, name) {
  const role = trace.glossary.registers[name] ?? "free for a template's own use";
  return [[["heading", name], ["plain", `: ${role}`]], now[name] && `Now ${now[name][0]}: ${now[name][1]}`];
}

function renderRegisterPane(context) {
  const { trace, now, before } = context;
  const renderRow = (name) => {
    const isNew = String(now[name]) !== String(before[name]);
    const label = createSpan("register", name === "rflags" ? "flags" : name);
    const bits = trace.glossary.registers[name] && name !== "rax" && name !== "rbx" ? "" : createSpan("address", now[name][0]);
    const node = createLine(getRegisterClass(context, name) + classIf("new", isNew), label, createSpan("value", now[name][1]), bits);
    return addTooltip(node, getRegisterTooltip(context, name));
  };
  const frameRegisters = ["r13", "r14", "rsp", "rbp", "r15", "rflags"];
  const scratchRegisters = trace.registerNames.filter((name) => !frameRegisters.includes(name));
  const renderColumn = (names) => createElement("div", {}, ...names.filter((name) => now[name]).map(renderRow));
  return ["Registers in use", now.position ? [renderColumn(scratchRegisters), renderColumn(frameRegisters)] : []];
}

function renderCodePane(context) {
  const { trace, now } = context;
  if (!now.position) return ["Machine code", [createComment("The VM is in its runtime, which is Python.")]];
  const renderWord = (text, isCurrent) => {
    const register = getFullRegisterName(text.replace("%", ""));
    if (register) {
      const kind = isCurrent ? `register ${getRegisterClass(context, register)}` : "";
      return addTooltip(createSpan(kind, text), getRegisterTooltip(context, register), false);
    }
    if (!Object.hasOwn(trace.glossary.fields, text)) return text;
    const kind = /^(CacheEntry|ConstantPoolCache|Resolved\w+Entry|EntryArray)/.test(text) ? "tinted cache" : text.startsWith("Frame.") ? "tinted fixed" : "";
    return addTooltip(createSpan(kind, text), [[["heading", text]], trace.glossary.fields[text]], isCurrent);
  };
  const rows = trace.codelets[now.position.codelet].rows.map((row) => {
    const isCurrent = row[1]?.[1].trim() === `${now.position.rip}:`;
    const spans = row.slice(1).map(([role, text], n) => {
      // The listing's margin is too wide for this pane, so only the address's last digits are shown.
      if (n === 0 && role !== "label" && role !== "comment") return createSpan("margin", text.trim().slice(-5, -1));
      if (role === "plain") return text.slice(0, Math.max(text.length - 6, 1));
      if (role !== "operands" && role !== "annotation") return createSpan(role, text);
      return createSpan(role, ...text.split(/(%?[\w.]+)/).map((each) => renderWord(each, isCurrent)));
    });
    const jump = isCurrent && now.position.jump ? createSpan("jump-outcome", now.position.jump) : "";
    return createLine(classIf("now", isCurrent), createSpan("value", ...spans), jump);
  });
  return [`x86-64: ${now.position.title}`, rows];
}

// The frame, the heap and the cache

function renderFramePane(context) {
  const { trace, now, before, detail, isSameFrame } = context;
  if (!now.method) return ["Frame", [createComment("No Java method is running.")]];
  const findPointingRegister = (slot) => ["r14", "rbp", "rsp"].find((name) => {
    const offset = slot.location.startsWith("rbp") && BigInt(slot.location.slice(3));
    return offset !== false && now[name] && BigInt(now[name][0]) === BigInt(now.fp) + offset;
  });
  const renderRow = (slot, label, isNew, help, shown = slot) => {
    const register = detail > 1 && (slot.location.startsWith("rbp") ? findPointingRegister(slot) : slot.location);
    const arrow = slot.location.startsWith("rbp") ? "\u2192" : "=";
    const locationSpan = register ? createSpan(`offset register ${getRegisterClass(context, register)}`, register + arrow) : createSpan("offset", slot.location.slice(3));
    const node = createLine(classIf("new", isNew), detail > 1 ? locationSpan : "", createSpan("name", label), ...renderValue(context, shown));
    return addTooltip(node, [[["heading", help]], shown === slot && slot.text, `${slot.location} holds ${slot.bits}`]);
  };
  // A value that only moves between rax and the stack is the same value.
  const isSame = (slot, old) =>
    old.text === slot.text && (old.index === slot.index || (old.location === slot.location && now.begins === "instruction"));
  const isNew = (slot, earlier) => isSameFrame && !earlier.some((old) => isSame(slot, old));
  const renderGroup = (kind, title, rows, ifEmpty) =>
    createElement("div", { class: `group ${kind}` }, createElement("h3", {}, title), ...(rows.length ? rows : [createComment(ifEmpty)]));

  const locals = now.locals.map((slot) => {
    const node = renderRow(slot, `${slot.index} ${slot.name}`, isNew(slot, before.locals), `local ${slot.index}: ${slot.type} ${slot.name}`);
    node.classList.toggle("unset", !slot.type || slot.text.startsWith("(dead"));
    return node;
  });
  const fixed = now.fixed.map((slot, n) => {
    const description = trace.glossary.fields[`Frame.${slot.name}`];
    const shown = DESCRIBED_SLOTS.includes(slot.name) ? slot : { text: slot.bits };
    const help = slot.name + (description ? `: ${description}` : "");
    return renderRow(slot, slot.name, isSameFrame && before.fixed[n]?.bits !== slot.bits, help, shown);
  });
  const operands = now.operands.map((slot) =>
    renderRow(slot, getSimpleTypeName(slot.type), isNew(slot, before.operands), `operand ${slot.index}: ${slot.type}`),
  );
  return [
    `Frame of ${now.method.name}`,
    [
      renderGroup("local", "Locals", locals, "none"),
      detail > 1 ? renderGroup("fixed", "Fixed part", fixed) : "",
      renderGroup("operand follow", "Operand stack, top last", operands, "empty"),
    ],
  ];
}

function renderHeapPane(context) {
  const { trace, now, before, detail } = context;
  const cards = now.objects.map((object) => {
    const old = before.objects.find((each) => each.address === object.address && each.name === object.name);
    const isNew = (field) => old?.fields.some((each) => each.offset === field.offset && each.text !== field.text);
    const isInternal = (field) =>
      /^(header|injected)/.test(field.type) || (field.name === "..." && field.offset) || object.name.startsWith('"');
    const isMirrorInternal = (field) => isInternal(field) && object.name.startsWith("mirror of ");
    const relevantFields = object.fields.filter((field) => !isMirrorInternal(field) && (detail > 1 || !isInternal(field) || field.name === "length"));
    const shown = relevantFields.filter((field, n) => n < MAX_SHOWN_FIELDS || isNew(field));
    const rows = shown.map((field) => {
      const header = field.type === "header" && (trace.glossary.fields[`Oop.${field.name}`] ?? trace.glossary.fields[`Array.${field.name}`]);
      const text = field.type === "header" ? field.text.replace(/^0x\w+: /, "") : field.text;
      const node = createLine(
        classIf("new", isNew(field)) + classIf("unset", field.type === "header"),
        detail > 1 ? createSpan("offset", field.offset && `+${field.offset}`) : "",
        createSpan("name", field.name),
        ...renderValue(context, { ...field, text }),
      );
      return addTooltip(node, [[["heading", `${field.type} ${field.name}`]], header, field.offset && `At offset ${field.offset}`, field.text]);
    });
    if (shown.length < relevantFields.length) rows.push(createComment("and more"));
    const title = createElement("h3", {}, createSpan("value", object.name), detail > 1 ? createSpan("address", `\u2026${object.address.slice(-5)}`) : "");
    const kind = `group card ${getObjectColorClass(context, object.address)}` + classIf("follow", shown.some(isNew));
    addTooltip(title, [[["heading", object.name]], `At ${object.address}: ${object.size}`]);
    return createElement("div", { class: kind, "data-address": object.address }, title, ...rows);
  });
  return ["Objects", cards.length ? cards : [createComment("This frame refers to none.")]];
}

function renderEntryPane({ trace, now, before }) {
  if (!now.entry) return ["Constant-pool cache", [createComment("This bytecode uses no entry.")]];
  const [[index, constant], ...words] = now.entry;
  const old = before.entry?.[0][1] === constant ? before.entry : now.entry;
  const rows = words.map(([name, bits, meaning], n) => {
    const node = createLine(classIf("new", old[n + 1][1] !== bits), createSpan("name", name), createSpan("value", meaning || bits));
    const field = `${now.entry_struct ?? "CacheEntry"}.${name}`;
    return addTooltip(node, [[["heading", field]], trace.glossary.fields[field], `${bits}  ${meaning}`]);
  });
  const title = `Cache entry ${index}${findCurrentBytecode(now)?.operands.endsWith(index) ? "" : ", last used"}`;
  return [title, [addTooltip(createLine("tinted", createSpan("value", constant)), [constant]), ...rows]];
}

const PANES = {
  source: renderSourcePane,
  bytecodes: renderBytecodePane,
  code: renderCodePane,
  registers: renderRegisterPane,
  frame: renderFramePane,
  heap: renderHeapPane,
  entry: renderEntryPane,
};

function drawArrows() {
  const svg = document.getElementById("arrows");
  const origin = svg.getBoundingClientRect();
  const heap = document.querySelector("#heap .body");
  const bounds = heap.getBoundingClientRect();
  const paths = [...document.querySelectorAll(".pointer")].flatMap((pointer, n) => {
    const card = heap.querySelector(`[data-address="${pointer.dataset.target}"] h3`);
    const [from, to, pane] = [pointer, card, pointer.closest(".body")].map((node) => node.getBoundingClientRect());
    if (from.top < pane.top || from.bottom > pane.bottom) return [];
    const [x, y] = [from.left + from.width / 2 - origin.left, from.top + from.height / 2 - origin.top];
    const endY = Math.min(Math.max(to.top + to.height / 2, bounds.top), bounds.bottom) - origin.top;
    const isInHeap = heap.contains(pointer); // such an arrow curves around the right side
    const endX = (isInHeap ? to.right : to.left) - origin.left;
    const bend = isInHeap ? endX + from.width * (2.6 + (n % 3) * 0.8) : (x + endX) / 2;
    const path = document.createElementNS(svg.namespaceURI, "path");
    path.setAttribute("d", `M${x} ${y}C${bend} ${y} ${isInHeap ? bend : x} ${endY} ${endX} ${endY}`);
    const isScrolledOut = to.bottom < bounds.top + to.height / 2 || to.top > bounds.bottom - to.height / 2;
    path.setAttribute("class", pointer.classList[1] + classIf("out-of-sight", isScrolledOut));
    return [path];
  });
  svg.querySelector("g").replaceChildren(...paths);
}

function createTimelineRows(trace, goTo) {
  const times = [...new Set(trace.life_cycle.flatMap(({ begin, end }) => [begin, end]))].sort((a, b) => a - b);
  const percent = new Map(times.map((time, n) => [time, (100 * n) / (times.length - 1)]));
  const colors = { link: "cache", initialise: "local", load: "operand", define: "operand" };
  const classByDepth = [];
  return trace.life_cycle.map(({ begin, end, depth, what, row, step }) => {
    classByDepth[depth] = colors[what] ?? classByDepth[depth - 1] ?? "neutral";
    const bar = createElement("span", { class: "bar", style: `left:${percent.get(begin)}%;right:${100 - percent.get(end)}%` });
    const text = createElement("span", { class: "value", style: `padding-left:${Math.min(depth, 12) * 2}ch` }, ...createRowElement(row).children);
    const when = createSpan("address", step > trace.lastStep ? "at the end" : step ? `step ${step + 1}` : "at launch");
    const node = createElement("button", { type: "button", class: `line ${classByDepth[depth]}`, "data-step": step }, when, text, createSpan("track", bar));
    node.addEventListener("click", () => goTo(step));
    return addTooltip(node, [row]);
  });
}

