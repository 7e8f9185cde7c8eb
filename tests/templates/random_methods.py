"""Random valid methods, which leave values on the operand stack across branches, loops and calls.

Each takes an int, a long, a float and a double, and folds every value that it drops into the long that it returns.
The generator tracks the stack as a string of types, the top last. An A is an instance of the class, or null.
"""

import math
from random import Random

from tests.support.bytecode import CONDITIONS, Label
from tests.support.classfile import FINAL, PUBLIC, STATIC, SYNCHRONIZED, VOLATILE, ClassBuilder

NAME, DESCRIPTOR = "Generated", "(IJFD)J"
_TYPES = "IJFDA"
_PREFIXES = dict(zip(_TYPES, "ilfda", strict=True))
_STACK_TYPES = {**{t: t for t in "IJFD"}, **dict.fromkeys("ZBCS", "I"), f"L{NAME};": "A"}  # by descriptor
_ARRAY_PREFIXES = dict(zip(_STACK_TYPES, "ilfdbbcsa", strict=True))
_LOCALS = {"I": (0, 6, 300), "J": (1, 7, 301), "F": (3, 9, 303), "D": (4, 10, 304), "A": (12, 13, 306)}
_SUM, _COUNTERS, _LOCKS = 14, 20, 30  # more locals; the last two have one for each level of nesting
_ARRAY_LENGTH = 8

_FLOATS = 0.0, -0.0, 1.0, -1.5, 0.1, 3e9, -3e19, 1e38, 1e-42, math.inf, -math.inf, math.nan
_VALUES = {
    "I": (0, 1, -1, 7, 31, 32, 255, 65536, 2**31 - 1, -(2**31), 0x12345678),
    "J": (0, 1, -1, 63, 2**32, 2**63 - 1, -(2**63), 0x123456789ABCDEF),
    "F": _FLOATS,
    "D": (*_FLOATS, 1e308, 5e-324),
}

_OPERATORS = [  # the mnemonic, and what it pops and pushes
    *((_PREFIXES[t] + op, t + t, t) for t in "IJFD" for op in ("add", "sub", "mul", "div", "rem")),
    *((_PREFIXES[t] + op, t + t, t) for t in "IJ" for op in ("and", "or", "xor")),
    *((_PREFIXES[t] + op, t + "I", t) for t in "IJ" for op in ("shl", "shr", "ushr")),
    *((_PREFIXES[t] + "neg", t, t) for t in "IJFD"),
    *((f"{_PREFIXES[s]}2{_PREFIXES[t]}", s, t) for s in "IJFD" for t in "IJFD" if s != t),
    *((f"i2{narrow}", "I", "I") for narrow in "bcs"),
    *((f"{_PREFIXES[t]}cmp{nan}", t + t, "I") for t in "FD" for nan in "lg"),
    ("lcmp", "JJ", "I"),
]
_CONDITIONAL_BRANCHES = [
    *((f"if{condition}", "I") for condition in CONDITIONS),
    *((f"if_icmp{condition}", "II") for condition in CONDITIONS),
    *(("ifnull", "A"), ("ifnonnull", "A"), ("if_acmpeq", "AA"), ("if_acmpne", "AA")),
]
# The slots that a dup copies, and those that it puts the copy under.
_DUPS = {
    "dup": (1, 0),
    "dup_x1": (1, 1),
    "dup_x2": (1, 2),
    "dup2": (2, 0),
    "dup2_x1": (2, 1),
    "dup2_x2": (2, 2),
}


def _split_stack(stack, slots):
    """Return the types below the top `slots` of `stack`, and the types in them.

    Both are empty if that would split a long or a double.
    """
    for count in range(len(stack) + 1):
        top = stack[len(stack) - count :]
        if len(top) + top.count("J") + top.count("D") == slots:
            return stack[: len(stack) - count], top
    return "", ""


def _format_member_name(prefix, descriptor):
    return prefix + descriptor[0]


class MethodWriter:
    """Writes one random method into `code`. It may call the methods in `callees`."""

    def __init__(self, code, random, callees):
        self.code, self.random, self.callees = code, random, callees
        self.stack, self.nesting_level, self.try_depth = "", 0, 0

    def allows_exception(self):
        """Decide whether the next instruction may throw. If most could, few methods would return normally."""
        return self.random.random() < (0.25 if self.try_depth else 0.01)

    def avoid_null(self):
        """Replace a null on top of the stack by a new instance, unless the next instruction may throw."""
        if self.stack.endswith("A") and not self.allows_exception():
            self.code.invokestatic(f"{NAME}.orNew:(L{NAME};)L{NAME};")

    def write_body(self):
        self.code.lconst_0().lstore(_SUM)
        for type_, slots in _LOCALS.items():
            for slot in slots if type_ == "A" else slots[1:]:
                self.push_constant(type_)
                self.access_local("store", type_, slot)
        self.emit_block(25)
        self.adjust_stack("")
        self.code.lload(_SUM).lreturn()

    def emit_block(self, length):
        """Emit between `length` / 2 and `length` random statements."""
        simple = [self.emit_operator] * 5 + [self.emit_stack_operation, self.push] * 3
        simple += [
            self.emit_store,
            self.emit_increment,
            self.emit_field_access,
            self.emit_array_access,
            self.emit_call,
            self.emit_type_test,
        ]
        nested = [
            self.emit_branch,
            self.emit_branch,
            self.emit_switch,
            self.emit_loop,
            self.emit_try_catch,
            self.emit_synchronized,
        ]
        self.nesting_level += 1
        for _ in range(self.random.randint(length // 2, length)):
            self.random.choice(simple + nested if self.nesting_level < 4 else simple)()
            if len(self.stack) > 9:
                self.adjust_stack(self.stack[:5])
        self.nesting_level -= 1

    # Values

    def apply_effect(self, pops, pushes):
        """Update the tracked stack for an instruction that pops the types `pops` and pushes the types `pushes`."""
        self.stack = self.stack.removesuffix(pops) + pushes

    def ensure_operands(self, types):
        """Push values until the stack ends with `types`, reusing those that are already on top."""
        reused_count = max(n for n in range(len(types) + 1) if self.stack.endswith(types[:n]))
        for type_ in types[reused_count:]:
            self.push(type_)

    def adjust_stack(self, stack):
        """Fold and push values until the stack has exactly the types `stack`."""
        while not stack.startswith(self.stack):
            self.fold_top_value()
        for type_ in stack[len(self.stack) :]:
            self.push(type_)

    def fold_top_value(self):
        """Pop the top value, and fold it into the method's result."""
        code = self.code
        match type_ := self.stack[-1]:
            case "F":
                code.invokestatic("java/lang/Float.floatToIntBits:(F)I")
            case "D":
                code.invokestatic("java/lang/Double.doubleToLongBits:(D)J")
            case "A":
                code.invokestatic(f"{NAME}.hash:(L{NAME};)I")
        if type_ in "IFA":
            code.i2l()
        code.lload(_SUM).ldc2_w("J", 1_000_003).lmul().ladd().lstore(_SUM)
        self.apply_effect(type_, "")

    def push(self, type_=None):
        type_ = type_ or self.random.choice(_TYPES)
        if self.random.random() < 0.7:
            self.access_local("load", type_, self.random.choice(_LOCALS[type_]))
            self.avoid_null()
        else:
            self.push_constant(type_)

    def push_constant(self, type_):
        code, random = self.code, self.random
        if type_ == "A" and self.allows_exception():
            code.aconst_null()
        elif type_ == "A":
            code.new(NAME).dup().invokespecial(f"{NAME}.<init>:()V")
        elif type_ == "I" and random.random() < 0.5:
            code.op(*random.choice([("iconst_m1",), ("iconst_3",), ("bipush", -100), ("sipush", -30000)]))
        else:
            code.op("ldc2_w" if type_ in "JD" else "ldc_w", type_, random.choice(_VALUES[type_]))
        self.apply_effect("", type_)

    def access_local(self, verb, type_, slot):
        mnemonic = _PREFIXES[type_] + verb
        if slot < 4:
            self.code.op(f"{mnemonic}_{slot}")
        else:
            (self.code.op if slot < 256 else self.code.wide)(mnemonic, slot)
        self.apply_effect(*(("", type_) if verb == "load" else (type_, "")))

    # Single instructions

    def emit_operator(self):
        candidates = [row for row in _OPERATORS if self.stack[-1:] in row[1]]
        mnemonic, pops, pushes = self.random.choice(candidates or _OPERATORS)
        self.ensure_operands(pops)
        if mnemonic in ("idiv", "irem", "ldiv", "lrem") and not self.allows_exception():
            self.code.op(f"{mnemonic[0]}const_1").op(f"{mnemonic[0]}or")
        self.code.op(mnemonic)
        self.apply_effect(pops, pushes)

    def emit_stack_operation(self):
        mnemonic = self.random.choice([*_DUPS, "swap", "pop", "pop2"])
        top_slots, passed_slots = (
            _DUPS.get(mnemonic) or {"swap": (1, 1), "pop": (1, 0), "pop2": (2, 0)}[mnemonic]
        )
        below, top = _split_stack(self.stack, top_slots)
        below, passed = _split_stack(below, passed_slots)
        if top and (passed or not passed_slots):
            self.code.op(mnemonic)
            self.stack = (
                below
                if mnemonic.startswith("pop")
                else below + top + passed + (top if mnemonic in _DUPS else "")
            )

    def emit_store(self):
        if self.stack:
            self.access_local("store", self.stack[-1], self.random.choice(_LOCALS[self.stack[-1]]))

    def emit_increment(self):
        if self.random.random() < 0.5:
            self.code.iinc(self.random.choice(_LOCALS["I"][:2]), self.random.randint(-128, 127))
        else:
            self.code.wide("iinc", self.random.choice(_LOCALS["I"]), self.random.randint(-32768, 32767))

    def emit_field_access(self):
        descriptor, type_ = self.random.choice(list(_STACK_TYPES.items()))
        verb, kind = self.random.choice(["get", "put"]), self.random.choice(["field", "static"])
        self.ensure_operands(pops := ("A" if kind == "field" else "") + (type_ if verb == "put" else ""))
        self.code.op(verb + kind, f"{NAME}.{_format_member_name(kind, descriptor)}:{descriptor}")
        self.apply_effect(pops, type_ if verb == "get" else "")
        self.avoid_null()

    def emit_array_access(self):
        descriptor, type_ = self.random.choice(list(_STACK_TYPES.items()))
        code, prefix = self.code, _ARRAY_PREFIXES[descriptor]
        self.ensure_operands("I")
        if not self.allows_exception():
            code.bipush(_ARRAY_LENGTH - 1).iand()
        code.getstatic(f"{NAME}.{_format_member_name('array', descriptor)}:[{descriptor}").swap()
        if self.random.random() < 0.5:
            code.op(f"{prefix}aload")
            self.apply_effect("I", type_)
            self.avoid_null()
        else:
            self.push(type_)
            code.op(f"{prefix}astore")
            self.apply_effect("I" + type_, "")

    def emit_type_test(self):
        self.ensure_operands("A")
        self.code.checkcast(NAME)
        if self.random.random() < 0.5:
            self.code.instanceof(self.random.choice(["Subject", "java/lang/String"]))
            self.apply_effect("A", "I")

    def emit_call(self):
        if self.callees and self.random.random() < 0.4:
            self.ensure_operands("IJFD")
            self.code.invokestatic(self.random.choice(self.callees))
            return self.apply_effect("IJFD", "J")
        descriptor, type_ = self.random.choice(list(_STACK_TYPES.items()))
        mnemonic = self.random.choice(["invokevirtual", "invokespecial", "invokeinterface"])
        if mnemonic == "invokeinterface":
            self.ensure_operands("AD")
            self.code.invokeinterface("Subject.halve:(D)F")
            return self.apply_effect("AD", "F")
        self.ensure_operands("A" + type_)
        self.code.op(mnemonic, f"{NAME}.{_format_echo_method(descriptor)}")
        return self.apply_effect("A" + type_, type_)

    # Control flow

    def emit_alternatives(self, labels):
        """Emit a block at each of `labels`.

        All start with the current stack, and end with the stack that the first leaves.
        """
        before, after, end = self.stack, None, Label()
        for label in labels:
            self.code.mark(label)
            self.stack = before
            self.emit_block(4)
            self.adjust_stack(after := self.stack if after is None else after)
            if label is not labels[-1]:
                self.code.op(self.random.choice(["goto", "goto_w"]), end)
        self.code.mark(end)

    def emit_branch(self):
        mnemonic, pops = self.random.choice(_CONDITIONAL_BRANCHES)
        self.ensure_operands(pops)
        self.code.op(mnemonic, taken := Label())
        self.apply_effect(pops, "")
        self.emit_alternatives([Label(), taken])

    def emit_switch(self):
        self.ensure_operands("I")
        self.apply_effect("I", "")
        labels, random = [Label() for _ in range(3)], self.random
        cases = random.choices(labels, k=random.randint(1, 8))
        self.code.bipush(9).irem()
        if random.random() < 0.5:
            self.code.tableswitch(labels[0], random.randint(-6, 2), cases)
        else:
            self.code.lookupswitch(labels[0], {random.randint(-8, 8): label for label in cases})
        self.emit_alternatives(labels)

    def emit_loop(self):
        before, counter = self.stack, _COUNTERS + self.nesting_level
        self.code.iconst_3().istore(counter).mark(start := Label())
        self.emit_block(5)
        self.adjust_stack(before)
        self.code.iinc(counter, -1).iload(counter).ifgt(start)

    def emit_try_catch(self):
        start, end, handler, done = Label(), Label(), Label(), Label()
        catch_type = self.random.choice(
            [None, "java/lang/RuntimeException"] * 3 + ["java/lang/ArithmeticException"]
        )
        self.code.mark(start).nop()
        self.try_depth += 1
        self.emit_block(6)
        self.try_depth -= 1
        if self.random.random() < 0.5:  # it throws for one value in four
            self.ensure_operands("II")
            self.code.iconst_3().iand().idiv()
            self.apply_effect("II", "I")
        self.code.mark(end).goto(done).mark(handler).catch(start, end, handler, catch_type)
        self.code.instanceof("java/lang/NullPointerException")
        after, self.stack = self.stack, "I"
        self.fold_top_value()
        self.adjust_stack(after)
        self.code.mark(done)

    def emit_synchronized(self):
        start, end, done, lock = Label(), Label(), Label(), _LOCKS + self.nesting_level
        self.ensure_operands("A")
        self.apply_effect("A", "")
        self.code.dup().astore(lock).monitorenter().mark(start).nop()
        self.emit_block(4)
        self.code.aload(lock).monitorexit().goto(done)
        self.code.mark(end).catch(start, end, end).aload(lock).monitorexit().athrow().mark(done)


def _format_echo_method(descriptor):
    """Return the name and descriptor of a method that returns its argument, narrowed to the type `descriptor`."""
    parameter = descriptor if _STACK_TYPES[descriptor] == "A" else _STACK_TYPES[descriptor]
    return f"{_format_member_name('echo', descriptor)}:({parameter}){descriptor}"


def _add_fixed_members(builder, random):
    initializer = builder.add_default_constructor().method("<clinit>", "()V")
    for descriptor, type_ in _STACK_TYPES.items():
        builder.field(_format_member_name("field", descriptor), descriptor, random.choice([0, VOLATILE]))
        static = builder.field(_format_member_name("static", descriptor), descriptor, STATIC)
        array = builder.field(_format_member_name("array", descriptor), f"[{descriptor}", STATIC)
        initializer.bipush(_ARRAY_LENGTH).op(
            *(("anewarray", NAME) if type_ == "A" else ("newarray", descriptor))
        )
        initializer.putstatic(array)
        if type_ == "A":
            initializer.new(NAME).dup().invokespecial(f"{NAME}.<init>:()V").putstatic(static)
        echo = builder.method(
            *_format_echo_method(descriptor).split(":"), PUBLIC | random.choice([0, FINAL, SYNCHRONIZED])
        )
        echo.op(f"{_PREFIXES[type_]}load_1").op(f"{_PREFIXES[type_]}return")
    initializer.return_()
    builder.method("halve", "(D)F", PUBLIC).dload_1().d2f().fconst_2().fdiv().freturn()
    code = builder.method("orNew", f"(L{NAME};)L{NAME};").aload_0().dup().ifnonnull(done := Label())
    code.pop().new(NAME).dup().invokespecial(f"{NAME}.<init>:()V").mark(done).areturn()
    code = builder.method("hash", f"(L{NAME};)I").aload_0().ifnull(null := Label())
    code.aload_0().getfield(f"{NAME}.fieldI:I").ireturn().mark(null).iconst_m1().ireturn()


def build_random_class(seed, count):
    """Build a Subject with `count` random methods. Its `call` takes the index of a method and its arguments."""
    random, builder = Random(seed), ClassBuilder(NAME, implements=["Subject"])
    _add_fixed_members(builder, random)
    methods = [f"{NAME}.m{n}:{DESCRIPTOR}" for n in range(count)]
    for n in range(count):
        flags = STATIC | random.choice([0, 0, SYNCHRONIZED])
        code = builder.method(f"m{n}", DESCRIPTOR, flags, max_stack=64, max_locals=310)
        MethodWriter(
            code, random, methods[:3] if n >= 3 else []
        ).write_body()  # so that calls do not multiply
    labels = [Label() for _ in methods]
    code = builder.method("call", "(IIJFD)J", PUBLIC).iload_2().lload_3().fload(5).dload(6)
    code.iload_1().tableswitch(labels[0], 0, labels)
    for label, method in zip(labels, methods, strict=True):
        code.mark(label).invokestatic(method).lreturn()
    return builder
