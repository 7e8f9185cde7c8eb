"""monitorenter, monitorexit and synchronized methods, with balanced and unbalanced locking."""

from tests.support.classfile import PUBLIC, SYNCHRONIZED
from tests.templates.all_opcodes.program import construct, expect_exception, show
from tests.templates.all_opcodes.values import OBJECT, push_sample


def add_cases(program):
    owner = program.add_class("Monitors").add_default_constructor()
    _add_balanced_cases(program, owner)
    _add_unbalanced_cases(program, owner)


def _show_holds_lock(code, *slots):
    for slot in slots:
        show(code.aload(slot).invokestatic(f"java/lang/Thread.holdsLock:({OBJECT})Z"), "i")
    return code


def _emit_throw(code):
    return construct(code, "java/lang/IllegalStateException").athrow()


def _add_balanced_cases(program, owner):
    with program.case(owner, "recursive locking") as code:
        construct(code, owner.name).astore_0()
        for mnemonic in ["monitorenter"] * 3 + ["monitorexit"] * 3:
            _show_holds_lock(code.aload_0().op(mnemonic), 0)

    # A new monitor goes between the frame and the operand stack, which has to move.
    with program.case(owner, "locking above operands, and unlocking out of order") as code:
        for slot in range(4):
            construct(code, owner.name).astore(slot)
        for slot, prefix in enumerate("lafd"):
            push_sample(code, prefix, slot).aload(slot).monitorenter()
        _show_holds_lock(code.aload_1().monitorexit(), 0, 1, 2, 3).aload_1().monitorenter()
        for slot in (0, 2, 3, 1):
            _show_holds_lock(code.aload(slot).monitorexit(), 0, 1, 2, 3)
        show(code, "lafd")

    push_sample(_show_holds_lock(owner.method("locked", "()D", PUBLIC | SYNCHRONIZED), 0), "d", 1).dreturn()
    _emit_throw(owner.method("lockedAndThrowing", "()V", PUBLIC | SYNCHRONIZED))
    with program.case(owner, "synchronized methods") as code:
        show(construct(code, owner.name).astore_0().aload_0().invokevirtual("Monitors.locked:()D"), "d")
        with expect_exception(_show_holds_lock(code, 0), "IllegalStateException"):
            code.aload_0().invokevirtual("Monitors.lockedAndThrowing:()V")
        _show_holds_lock(code, 0)

    with program.case(owner, "monitors of null") as code:
        for mnemonic in ("monitorenter", "monitorexit"):
            with expect_exception(code, "NullPointerException"):
                code.aconst_null().op(mnemonic)


def _add_unbalanced_cases(program, owner):
    def method(name, flags=0):
        return owner.method(name, "()V", PUBLIC | flags)

    method("exitWithoutEnter").aload_0().monitorexit().return_()
    method("exitTwice").aload_0().monitorenter().aload_0().monitorexit().aload_0().monitorexit().return_()
    method("returnWhileLocked").aload_0().monitorenter().return_()
    _emit_throw(method("throwWhileLocked").aload_0().monitorenter())
    method("exitOwnLock", SYNCHRONIZED).aload_0().monitorexit().return_()
    _emit_throw(method("exitOwnLockAndThrow", SYNCHRONIZED).aload_0().monitorexit())
    method("exitCallersLock", SYNCHRONIZED).aload_0().invokevirtual("Monitors.exitWithoutEnter:()V").return_()

    for name in (
        "exitWithoutEnter",
        "exitTwice",
        "returnWhileLocked",
        "throwWhileLocked",
        "exitOwnLock",
        "exitOwnLockAndThrow",
        "exitCallersLock",
    ):
        with program.case(owner, name) as code:
            construct(code, owner.name).astore_0()
            with expect_exception(code, "IllegalMonitorStateException"):
                code.aload_0().invokevirtual(f"Monitors.{name}:()V")
            _show_holds_lock(code, 0)
