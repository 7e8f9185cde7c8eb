// A recorded trace: checkpoints give any step's state by replaying at most CHECKPOINT_INTERVAL steps.

const UNITS = ["instruction", "bytecode", "line"]; // a step that begins one also begins those before it
const CHECKPOINT_INTERVAL = 256;

class Trace {
  static async unpack(base64) {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Trace(await new Response(text).json());
  }

  constructor(json) {
    Object.assign(this, json);
    this.lastStep = this.steps.length - 1;
    this.registerNames = this.fields.slice(this.fields.indexOf("rax"));
    this.checkpoints = [];
    this.ranks = new Uint8Array(this.steps.length);
    this.noteIndexes = new Int32Array(this.steps.length);
    const state = new Int32Array(this.fields.length);
    const [begins, notes] = ["begins", "notes"].map((name) => this.fields.indexOf(name));
    for (let step = 0; step <= this.lastStep; step++) {
      this.applyStep(step, state);
      if (step % CHECKPOINT_INTERVAL === 0) this.checkpoints.push(state.slice());
      this.ranks[step] = UNITS.indexOf(this.values[state[begins]]);
      this.noteIndexes[step] = state[notes];
    }
  }

  applyStep(step, state) {
    const changes = this.steps[step];
    for (let n = 0; n < changes.length; n += 2) state[changes[n]] = changes[n + 1];
  }

  // Return the step nearest to `step` in `direction` (1 or -1) that begins a `unit`, or else the trace's end.
  findAdjacentStep(step, unit, direction) {
    const rank = UNITS.indexOf(unit);
    do step += direction;
    while (step > 0 && step < this.lastStep && this.ranks[step] < rank);
    return Math.max(0, Math.min(step, this.lastStep));
  }

  getNotesBetween(before, step) {
    const indexes = this.noteIndexes.subarray(Math.min(before + 1, step), step + 1);
    return [...new Set(indexes)].flatMap((index) => this.values[index]);
  }

  // Return the state at `step`, with the indexes of all values resolved.
  getState(step) {
    const checkpoint = Math.floor(step / CHECKPOINT_INTERVAL);
    const state = this.checkpoints[checkpoint].slice();
    for (let n = checkpoint * CHECKPOINT_INTERVAL + 1; n <= step; n++) this.applyStep(n, state);
    const field = Object.fromEntries(this.fields.map((name, n) => [name, this.values[state[n]]]));
    const toRecords = (indexes, keys) => (indexes ?? []).map((index) => toRecord(this.values[index], keys));
    const toSlots = (indexes) => toRecords(indexes, "index location type name text bits target");
    const method = toRecord(field.method, "name descriptor file source");
    return {
      ...field,
      method: method && { ...method, source: this.values[method.source] },
      position: toRecord(field.position, "codelet rip title jump"),
      bytecodes: toRecords(field.bytecodes, "bci line code mnemonic operands meaning originalMnemonic"),
      locals: toSlots(field.locals),
      fixed: toSlots(field.fixed),
      operands: toSlots(field.operands),
      objects: toRecords(field.objects, "address name size fields").map((object) => ({
        ...object,
        fields: toRecords(this.values[object.fields], "offset type name text target"),
      })),
    };
  }
}

function toRecord(tuple, keys) {
  return tuple && Object.fromEntries(keys.split(" ").map((key, n) => [key, tuple[n]]));
}

