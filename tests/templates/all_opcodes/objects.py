"""new, type checks, and throwing."""

from tests.support.bytecode import Label
from tests.support.classfile import STATIC
from tests.templates.all_opcodes.program import construct, expect_exception, show, show_class
from tests.templates.all_opcodes.values import push, push_sample

# Deeper than the display of primary supertypes, so that the last levels need the secondary search.
_DEPTH = 11

_TYPES = (
    "java/lang/Object",
    "java/lang/String",
    "java/lang/Cloneable",
    "java/lang/Comparable",
    "Level0",
    "Level6",
    "Level7",
    "Level9",
    "Level10",
    "[I",
    "[J",
    "[Ljava/lang/Object;",
    "[Ljava/lang/Cloneable;",
    "[LLevel8;",
)

_INSTANCES = {
    "null": lambda code: code.aconst_null(),
    "a string": lambda code: push(code, "a", "text"),
    "Level0": lambda code: construct(code, "Level0"),
    "Level9": lambda code: construct(code, "Level9"),
    "int[]": lambda code: code.iconst_0().newarray("I"),
    "int[][]": lambda code: code.iconst_0().anewarray("[I"),
    "Level10[]": lambda code: code.iconst_0().anewarray("Level10"),
}


def add_cases(program):
    owner = program.add_class("Objects")
    for level in range(_DEPTH):
        parent = f"Level{level - 1}" if level else "java/lang/Object"
        interfaces = ["java/lang/Cloneable"] if level == 3 else []
        program.add_class(f"Level{level}", extends=parent, implements=interfaces).add_default_constructor()
    _add_type_check_cases(program, owner)
    _add_athrow_cases(program, owner)

    initialized_class = program.add_class("InitializedByNew").add_default_constructor()
    show(push(initialized_class.method("<clinit>", "()V", STATIC), "a", "initializing"), "a").return_()
    with program.case(owner, "new") as code:
        show(show_class(construct(push_sample(code, "d", 1), initialized_class.name)), "d")
        with expect_exception(code, "InstantiationError"):
            code.new("java/lang/Number")


def _add_type_check_cases(program, owner):
    for title, create in _INSTANCES.items():
        with program.case(owner, f"instanceof on {title}") as code:
            create(code).astore_0()
            for name in _TYPES:
                show(code.aload_0().instanceof(name), "i")

        with program.case(owner, f"checkcast on {title}") as code:
            create(code).astore_0()
            for name in _TYPES:
                start, end, handler, done = Label(), Label(), Label(), Label()
                code.aload_0().mark(start).checkcast(name).mark(end).aload_0().if_acmpne(done)
                show(push(code, "a", "passed"), "a").goto(done)
                show_class(code.mark(handler)).mark(done).catch(start, end, handler)


def _add_athrow_cases(program, owner):
    with program.case(owner, "athrow of null") as code, expect_exception(code, "NullPointerException"):
        code.aconst_null().athrow()

    thrower = owner.method("thrower", "(J)V")
    construct(push_sample(thrower, "d", 1), "java/lang/IllegalStateException").athrow()
    owner.method("middle", "()V").iconst_1().lconst_1().invokestatic("Objects.thrower:(J)V").return_()

    with program.case(owner, "athrow unwinds to the first matching handler") as code:
        start, end, done = Label(), Label(), Label()
        push_sample(code, "l", 1).lstore_0().mark(start).invokestatic("Objects.middle:()V").mark(end).goto(
            done
        )
        for name in (
            "java/lang/Error",
            "java/lang/RuntimeException",
            "java/lang/IllegalStateException",
            None,
        ):
            handler = Label()
            show(push(code.mark(handler), "a", str(name)).lload_0(), "aal").goto(done)
            code.catch(start, end, handler, name)
        code.mark(done)

    with program.case(owner, "a handler's range excludes its end") as code:
        start, end, handler, done = Label(), Label(), Label(), Label()
        with expect_exception(code, "IllegalStateException"):
            construct(code.mark(start), "java/lang/IllegalStateException").mark(end).athrow()
            code.catch(start, end, handler)
        show(code.goto(done).mark(handler), "a").mark(done)
