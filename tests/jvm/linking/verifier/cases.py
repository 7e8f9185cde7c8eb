"""Methods that each violate one verification rule, or satisfy it at its boundary.

They are grouped by the expected result of type checking: "ok", an error's class, or a VerifyError message's prefix.
"""

from typing import NamedTuple


class Case(NamedTuple):
    code: str
    method: str = "static m()V"
    stack: int = 6
    locals: int = 6


def static_case(parameters, code, result="V"):
    return Case(code, f"static m({parameters}){result}")


def constructor_case(code):
    return Case(code, "<init>(I)V")


def instance_case(code, parameters=""):
    return Case(code, f"m({parameters})V")


def return_case(source, target):
    return static_case(source, "aload_0, areturn", target)


OBJECT, STRING, THROWABLE = "Ljava/lang/Object;", "Ljava/lang/String;", "java/lang/Throwable"
LEFT, RIGHT, BASE, OTHER, ABSENT = "Llib/Left;", "Llib/Right;", "Llib/Base;", "Llib/Other;", "Llib/Absent;"
SUPER = "aload_0, invokespecial lib/Base.<init>:()V"
NEW, INIT = "new lib/Base", "invokespecial lib/Base.<init>:()V"
TRY = "a:, nop, b:, return, h:"
BRANCH_JOIN = "iload_0, ifeq b, aload_1, goto c, b:, frame I {0} {1}, aload_2, c:, frame I {0} {1} / {2}"

# fmt: off
CASES = {
    "ok": [
        "return",
        "lconst_0, dup2, lstore_0, iconst_0, dup_x2, pop, dup2_x1, return",
        "lconst_0, dconst_0, dup2_x2, pop2, l2i, return",
        "iconst_0, fconst_0, swap, istore_0, fstore_1, iconst_0, fconst_0, pop2, return",
        "aconst_null, iconst_0, aaload, arraylength, aconst_null, iconst_0, laload, return",
        "iconst_0, newarray Z, iconst_0, baload, newarray B, iconst_0, iconst_0, bastore, return",
        "iconst_0, iconst_0, multianewarray [[[I 2, iconst_0, aaload, iconst_0, aaload, iconst_0, iaload, return",
        "ldc Class lib/Absent, invokevirtual java/lang/Class.isArray:()Z, return",
        Case("lconst_0, wide lstore 255, wide lload 255, iconst_0, wide istore 299, wide iinc 299 1, return",
             locals=300),
        "a:, frame, goto a",
        "iconst_0, tableswitch a a b, a:, frame, nop, b:, frame, return",
        "iconst_0, raw aa 0001 00000013 00000000 00000000 00000013, frame, return",
        f"{TRY}, frame / lib/Failure, athrow, catch a b h lib/Failure",
        f"iconst_0, istore_0, a:, fconst_0, fstore_0, b:, return, h:, frame I / {THROWABLE}, iload_0, return, "
        "catch a b h",
        f"{NEW}, dup, astore_0, dup, {INIT}, aload_0, checkcast Case, return",
        f"n:, {NEW}, a:, frame / Un, iconst_0, ifeq a, {INIT}, return",
        f"{NEW}, dup, ifnull a, a:, frame / top, return",
        f"{NEW}, monitorenter, return",
        f"{NEW}, dup, if_acmpeq a, a:, frame, return",
        constructor_case(f"aload_0, iconst_0, putfield Case.own:I, {SUPER}, return"),
        constructor_case("aload_0, invokespecial Case.<init>:()V, return"),
        constructor_case(f"aload_0, astore_2, {SUPER}, aload_2, getfield Case.own:I, return"),
        constructor_case("aconst_null, athrow"),
        instance_case("aload_0, getfield lib/Root.guarded:I, aload_0, invokevirtual lib/Base.guarded:()V, return"),
        instance_case("aload_0, invokespecial lib/Root.guarded:()V, return"),
        instance_case("aload_0, interface invokespecial lib/Direct.m:()V, return"),
        "interface invokestatic lib/Direct.m:()V, return",
        static_case("[I", f"aload_0, invokevirtual java/lang/Object.clone:(){OBJECT}, return"),
        static_case(OBJECT, "aload_0, invokeinterface lib/Unrelated.m:()V, return"),
        static_case(ABSENT, "aload_0, checkcast lib/Missing, instanceof lib/AlsoMissing, return"),
        static_case(LEFT + RIGHT, f"aload_0, aload_1, invokestatic Case.m:({BASE}Llib/Unrelated;)V, return"),
        static_case("I" + LEFT + RIGHT, BRANCH_JOIN.format("lib/Left", "lib/Right", "lib/Base") + ", areturn", BASE),
        static_case(f"I[{LEFT}[{RIGHT}", BRANCH_JOIN.format("[" + LEFT, "[" + RIGHT, "[" + BASE) + ", areturn",
                    "[" + BASE),
        static_case("I[[I[[F", BRANCH_JOIN.format("[[I", "[[F", "[" + OBJECT) + ", iconst_0, aaload, return"),
        static_case("Z", "iload_0, ireturn", "C"),
        return_case(LEFT, BASE), return_case(ABSENT, ABSENT), return_case(ABSENT, OBJECT),
        return_case(ABSENT, "Llib/Unrelated;"),
        return_case("[" + LEFT, "[" + BASE), return_case("[[I", "[" + OBJECT),
        return_case("[I", "Ljava/lang/Cloneable;"),
        return_case("[[I", "[Ljava/io/Serializable;"),
        "goto a, a:, nop, return, attribute StackMapTable 0001 03",
        "lconst_0, lstore_0, nop, nop, return, attribute StackMapTable 0003 fc0002 04 fa0000 fb0000",
        "iconst_0, nop, return, attribute StackMapTable 0002 41 01 f70000 01",
    ],
    "NoClassDefFoundError": [
        return_case(ABSENT, BASE), return_case(LEFT, ABSENT), return_case("[" + LEFT, "[" + ABSENT),
        static_case(ABSENT, "aload_0, athrow"),
        f"{TRY}, frame / lib/Absent, return, catch a b h lib/Absent",
    ],
    "ClassFormatError": [
        Case("return", "static m(JI)V", locals=2),
        "",
        "return, attribute StackMapTable 0000, attribute StackMapTable 0000",
        f"raw 11, a:, raw 0000, b:, return, h:, frame / {THROWABLE}, return, catch a b h",
        f"a:, raw 11, b:, raw 0000, return, h:, frame / {THROWABLE}, return, catch a b h",
        "a:, raw 11, h:, raw 0000, b:, return, catch a b h",
        f"{TRY}, frame / {THROWABLE}, return, catch b a h",
        *(f"nop, return, attribute StackMapTable {table}" for table in (
            "00", "0001", "0001 01 00", "0001 80", "0001 41 09", "0001 41 070001", "0001 41 07ffff", "0001 41 080000",
            "0001 fa0001", "0001 ff0001 0004 04040404 0000", "0001 ff0001 0000 0004 04040404",
        )),
    ],
    "StackMapTable error: bad offset": ["sipush 0, return, attribute StackMapTable 0001 01", "return, frame"],
    "Bad instruction": [
        "raw ca", "raw cb 0000, return", "raw ff", "raw 11 00", "raw e0 00, return", "raw c4",
        "iconst_0, raw aa 0000 00000000 00000001 00000000, return",
        "iconst_0, raw aa 0000 00000000 80000000 7fffffff, return",
        "iconst_0, raw ab 0000 00000000 ffffffff, return",
        "raw c4 00 0000, return",
        "jsr s, return, s:, astore_0, ret 0",
    ],
    "Bad lookupswitch instruction": [
        f"iconst_0, raw ab 0000 0000001b 00000002 {first} 0000001b 00000001 0000001b, frame, return"
        for first in ("00000001", "00000002")
    ],
    "Control flow falls through code end": ["nop", "a:, frame, iconst_0, ifeq a"],
    "Expecting a stack map frame": ["return, return", "return, iadd"],
    "Expecting a stackmap frame at": [
        "goto a, a:, return", "raw a7 0001, return", "raw a7 0100, return", "raw a7 ffff",
        "iconst_0, tableswitch a b, a:, frame, nop, b:, return",
        f"{TRY}, return, catch a b h",
    ],
    "Inconsistent stackmap frames at branch target": [
        "iconst_0, goto a, a:, frame, return",
        "goto a, a:, frame I, return",
        "iconst_0, goto a, a:, frame / F, return",
        "a:, frame, iconst_0, goto a",
        static_case(OTHER, "goto a, a:, frame lib/Base, return"),
        static_case("J", "iconst_0, istore_1, goto a, a:, frame J, return"),
        constructor_case("goto a, a:, frame, return"),
    ],
    "Instruction type does not match stack map": [
        "nop, frame I, return", static_case(STRING, "nop, frame null, return"),
    ],
    "Stack map does not match the one at exception handler": [
        f"{TRY}, frame, return, catch a b h",
        f"{TRY}, frame / lib/Failure, return, catch a b h",
        static_case("I", f"a:, fconst_0, fstore_0, nop, b:, return, h:, frame I / {THROWABLE}, iload_0, return, "
               "catch a b h"),
        constructor_case(f"a:, {SUPER}, b:, return, h:, frame / {THROWABLE}, return, catch a b h"),
        constructor_case(f"a:, {SUPER}, b:, return, h:, frame this / {THROWABLE}, athrow, catch a b h"),
        f"n:, {NEW}, dup, astore_0, a:, {INIT}, b:, return, h:, frame Un / {THROWABLE}, aload_0, {INIT}, return, "
        "catch a b h",
    ],
    "Catch type is not a subclass of Throwable": [f"{TRY}, frame / lib/Other, return, catch a b h lib/Other"],
    "Operand stack underflow": ["pop, return", "iconst_0, iadd, return", "iconst_0, swap, return", "istore_0, return"],
    "Operand stack overflow": [
        Case("iconst_0, return", stack=0), Case("lconst_0, return", stack=1), Case("iconst_0, dup, return", stack=1),
        Case("iload_0, return", "static m(I)V", stack=0), Case(f"{NEW}, return", stack=0),
        Case("iconst_0, i2l, return", stack=1),
    ],
    "Bad type on operand stack": [
        "fconst_0, iconst_0, iadd, return", "iconst_0, iconst_0, l2i, return", "dconst_0, l2i, return",
        "iconst_0, astore_0, return", "aconst_null, istore_0, return", "iconst_0, monitorenter, return",
        "lconst_0, pop, return", "lconst_0, dup, return", "lconst_0, iconst_0, pop2, return",
        "lconst_0, iconst_0, swap, return", "iconst_0, lconst_0, swap, return", "lconst_0, iconst_0, dup_x1, return",
        "iconst_0, lconst_0, dup_x2, return", "lconst_0, iconst_0, dup2_x1, return",
        "lconst_0, iconst_0, lconst_0, dup2_x2, return", "iconst_0, lconst_0, iconst_0, dup2_x2, return",
        "iconst_0, frame / top, pop, return",
        "iconst_0, newarray I, iconst_0, aaload, return", "iconst_0, newarray C, iconst_0, baload, return",
        "iconst_0, newarray S, iconst_0, iconst_0, castore, return",
        "iconst_0, anewarray lib/Base, iconst_0, iconst_0, aastore, return",
        f"iconst_0, anewarray lib/Base, iconst_0, {NEW}, aastore, return",
        "iconst_0, newarray Z, invokestatic Case.m:([B)V, return",
        "ldc String S, arraylength, return", "ldc String S, athrow",
        "fconst_0, putstatic Case.x:I, return", "iconst_0, multianewarray [[I 1, iconst_0, iaload, return",
        f"{NEW}, checkcast lib/Base, return", f"{NEW}, invokevirtual lib/Base.m:()V, return",
        f"{NEW}, putstatic Case.x:{OBJECT}, return",
        f"{NEW}, {NEW}, dup, {INIT}, pop, getfield lib/Base.x:I, return",
        static_case(OTHER, "aload_0, getfield lib/Left.x:I, return"),
        static_case(OTHER, "aload_0, iconst_0, putfield lib/Left.x:I, return"),
        static_case("[" + STRING, "aload_0, invokeinterface lib/Unrelated.m:()V, return"),
        static_case("I[I[F", BRANCH_JOIN.format("[I", "[F", "java/lang/Object") + ", arraylength, return"),
        instance_case("aload_1, invokespecial lib/Base.m:()V, return", BASE),
        constructor_case(f"aload_0, getfield Case.own:I, {SUPER}, return"),
        constructor_case(f"aload_0, iconst_0, putfield Case.guarded:I, {SUPER}, return"),
        constructor_case(f"aload_0, invokespecial lib/Base.m:()V, {SUPER}, return"),
        static_case("", "aconst_null, ireturn", "I"),
    ],
    "Bad local variable type": [
        "iload_0, return", "aload_0, return", static_case("I", "aload_0, return"), static_case("F", "iinc 0 1, return"),
        static_case("J", "iload_1, return"), static_case("J", "iconst_0, istore_1, lload_0, return"),
        static_case("IJ", "lconst_0, lstore_0, lload_1, return"), static_case("D", "lload_0, return"),
        static_case("I", "iload_0, ifeq a, aconst_null, astore_0, a:, frame, aload_0, return"),
    ],
    "Local variable table overflow": ["iload 6, return", "wide aload 65535, return", "wide iinc 300 1, return"],
    "VerifyError": [
        "iconst_0, istore 6, return", "lconst_0, lstore 5, return",
        "raw c8 7fffffff", "raw 12 00, return", "raw 13 ffff, return", "raw 12 01, return",
        "ldc J 1, return", "ldc2_w I 1, return", "return, frame, raw b2 0001, return",
        "iconst_0, raw bc 03, return", "iconst_0, raw bc 0c, return",
        "iconst_0, iconst_0, multianewarray [I 2, return", "multianewarray [I 0, return",
        "iconst_0, multianewarray lib/Base 1, return",
        f"iconst_0, anewarray {'[' * 255}I, return",
        "raw ba #Case 0000, return", "invokestatic Case.<init>:()V, return",
    ],
    "Illegal type at constant pool entry": [
        "raw bb 0001, return", "raw b2 #Case, return", "raw b8 #Case, return", "aconst_null, raw c0 0001, return",
        "aconst_null, interface invokevirtual lib/Direct.m:()V, return",
    ],
    "Illegal new instruction": ["new [I, return"],
    "Expecting reference to class": ["aconst_null, getfield [I.length:I, return"],
    "Inconsistent args count operand": ["aconst_null, interface invokeinterface lib/Direct.m:()V 0200, return"],
    "Fourth operand byte": ["aconst_null, interface invokeinterface lib/Direct.m:()V 0101, return"],
    "Illegal call to internal method": [f"{NEW}, invokevirtual lib/Base.<init>:()V, return"],
    "Bad invokespecial instruction": [
        instance_case("aload_0, invokespecial lib/Other.m:()V, return"),
        instance_case("aload_0, interface invokespecial lib/Indirect.m:()V, return"),
        instance_case("aload_0, invokespecial lib/Unrelated.m:()V, return"),
    ],
    "Bad <init> method call": [constructor_case("aload_0, invokespecial lib/Root.<init>:()V, return")],
    "Call to wrong <init> method": [f"{NEW}, invokespecial lib/Root.<init>:()V, return"],
    "Bad operand type when invoking <init>": [
        f"aconst_null, {INIT}, return", f"{NEW}, dup, {INIT}, {INIT}, return",
        constructor_case(f"{SUPER}, {SUPER}, return"),
    ],
    "Constructor must call super() or this()": [
        constructor_case("return"),
        constructor_case("aconst_null, astore_0, return"),
        constructor_case(f"iload_1, ifeq a, {SUPER}, return, a:, frame this, return"),
    ],
    "Bad access to protected": [
        static_case(BASE, "aload_0, getfield lib/Root.guarded:I, return"),
        static_case(LEFT, "aload_0, iconst_0, putfield lib/Base.guarded:I, return"),
        static_case(BASE, "aload_0, invokevirtual lib/Base.guarded:()V, return"),
        static_case(OBJECT, f"aload_0, invokevirtual java/lang/Object.clone:(){OBJECT}, return"),
        static_case("[I", "aload_0, invokevirtual java/lang/Object.finalize:()V, return"),
        f"{NEW}, iconst_0, invokespecial lib/Base.<init>:(I)V, return",
    ],
    "Method expects a return value": [static_case("", "return", "I")],
    "Method does not expect a return value": ["iconst_0, ireturn"],
    "Bad return type": [
        static_case("", "iconst_0, ireturn", "J"), static_case("", "aconst_null, areturn", "I"),
        static_case("", f"{NEW}, areturn", OBJECT),
        return_case(OTHER, BASE), return_case(BASE, LEFT), return_case(OBJECT, "[I"), return_case("[I", "[" + OBJECT),
        return_case("[B", "[Z"), return_case("[I", BASE), return_case("[I", "Llib/Unrelated;"),
        return_case("[" + BASE, "[" + LEFT), return_case("[[I", "[I"),
    ],
}

# Cases for type inference only, grouped by the expected result.
SUBROUTINE = "s:, astore_3"
INFERENCE_CASES = {
    "ok": [
        f"jsr s, jsr_w s, return, {SUBROUTINE}, wide ret 3",
        f"iconst_0, istore_0, jsr s, iload_0, fconst_0, fstore_0, pop, jsr s, fload_0, return, {SUBROUTINE}, ret 3",
        f"jsr s, iload_0, return, {SUBROUTINE}, iconst_0, istore_0, ret 3",
        f"jsr s, return, {SUBROUTINE}, jsr t, jsr t, ret 3, t:, astore_2, ret 2",
        f"jsr s, return, {SUBROUTINE}, jsr t, iadd, t:, astore_2, ret 3",
        "a:, jsr s, s:, pop, return",
        f"{NEW}, astore_0, jsr s, aload_0, {INIT}, return, {SUBROUTINE}, ret 3",
        f"{NEW}, jsr s, pop, return, {SUBROUTINE}, ret 3",
        f"a:, jsr s, return, {SUBROUTINE}, iconst_0, ifeq a, ret 3",
        f"a:, nop, b:, jsr s, return, h:, astore_0, jsr s, aload_0, athrow, {SUBROUTINE}, ret 3, catch a b h",
        f"jsr s, return, {SUBROUTINE}, a:, nop, b:, ret 3, h:, pop, goto b, catch a b h",
        "aconst_null, astore_0, a:, aload_0, pop, ldc String S, astore_0, goto a",
    ],
    "VerifyError": [
        "iconst_0, istore_0, ret 0", "ret 0", "ret 6",
        f"jsr s, return, {SUBROUTINE}, aload_3, return",
        f"jsr s, return, {SUBROUTINE}, iinc 3 1, ret 3",
        "jsr s, return, s:, istore_0, return",
        "jsr s, return, s:, ifnull a, a:, return",
        f"jsr s, return, {SUBROUTINE}, jsr s, ret 3",
        f"jsr s, ret 3, {SUBROUTINE}, ret 3",
        f"jsr s, return, {SUBROUTINE}, iconst_0, ifeq a, ret 3, a:, ret 3",
        f"jsr s, return, {SUBROUTINE}, ret 3, jsr s",
        f"goto a, {SUBROUTINE}, ret 3, a:, jsr s",
        f"jsr s, iconst_0, jsr s, return, {SUBROUTINE}, ret 3",
        f"aconst_null, astore_0, jsr s, aload_0, return, {SUBROUTINE}, iconst_0, istore_0, ret 3",
        f"lconst_0, lstore_0, jsr s, lload_0, return, {SUBROUTINE}, aconst_null, astore_1, ret 3",
        f"{NEW}, jsr s, {INIT}, return, {SUBROUTINE}, ret 3",
        f"jsr s, aload_0, {INIT}, return, {SUBROUTINE}, {NEW}, astore_0, ret 3",
        "iconst_0, iconst_0, ifeq a, pop, aconst_null, a:, return",
        "aconst_null, astore_0, a:, aload_0, pop, iconst_0, istore_0, goto a",
        "return, iload 6", "return, raw a7 0001",
        Case("a:, nop, b:, return, catch a b b", stack=0),
        static_case("I" + LEFT + RIGHT, "iload_0, ifeq a, aload_2, astore_1, a:, aload_1, areturn", LEFT),
    ],
}
# fmt: on
