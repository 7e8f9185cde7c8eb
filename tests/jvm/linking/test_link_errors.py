"""Loading and linking fail with HotSpot's error, at the same instruction, and in the same way on a second attempt."""

from functools import partial

import pytest

from tests.jvm.linking.verifier.assembler import write_code
from tests.support.classfile import (
    ABSTRACT,
    FINAL,
    INTERFACE,
    NATIVE,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    STATIC,
    ClassBuilder,
)
from tests.support.constant_pool import FIELD, METHOD
from tests.support.scenarios import Scenarios

JAVA_25_VERSION = 69, 0
INTERFACE_FLAGS = PUBLIC | INTERFACE | ABSTRACT
STEP = "invokestatic Runner.step:()V"
NEW = "new {0}, dup, invokespecial {0}.<init>:()V".format


def create_case(text="", **options):
    builder = ClassBuilder("Case", **{"version": JAVA_25_VERSION} | options)
    write_code(builder.method("run", "()I"), f"{STEP}, {text}, {STEP}, iconst_1, ireturn")
    return builder


def create_library():
    target = ClassBuilder("lib/Target", version=JAVA_25_VERSION).add_default_constructor()
    for name, flags in ("open", PUBLIC), ("guarded", PROTECTED), ("local", 0), ("secret", PRIVATE):
        target.field(name, "I", flags)
        target.field(f"{name}Static", "I", flags | STATIC)
        target.method(name, "()V", flags).return_()
        target.method(f"{name}Static", "()V", flags | STATIC).return_()
    target.field("constant", "I", PUBLIC | STATIC | FINAL)
    target.method("unbound", "()V", PUBLIC | STATIC | NATIVE)
    target.method("<clinit>", "()V").invokestatic("Runner.step:()V").return_()
    face = ClassBuilder("lib/Face", flags=INTERFACE_FLAGS, version=JAVA_25_VERSION)
    face.method("open", "()V", PUBLIC | ABSTRACT)
    face.method("guarded", "()V", PUBLIC | ABSTRACT)
    face.method("missing", "()V", PUBLIC | ABSTRACT)
    face.method("helper", "()V").return_()
    half = ClassBuilder("lib/Half", flags=PUBLIC | ABSTRACT).add_default_constructor()
    half.method("missing", "()V", PUBLIC | ABSTRACT)
    failing = ClassBuilder("lib/Failing")
    failing.field("value", "I", PUBLIC | STATIC)
    failing.method("<clinit>", "()V").aconst_null().athrow()
    unverifiable = ClassBuilder("lib/Unverifiable", version=JAVA_25_VERSION)
    unverifiable.method("m", "()V").iconst_0().athrow()
    return [
        *(target, face, half, failing, unverifiable),
        ClassBuilder("lib/Both", extends="lib/Target", implements=["lib/Face"]).add_default_constructor(),
        ClassBuilder("lib/Rest", extends="lib/Half").add_default_constructor(),
        ClassBuilder("lib/Hidden", flags=0),
        ClassBuilder("lib/Orphan", extends="Absent"),
    ]


INSTRUCTIONS = [
    *(
        f"new {name}"
        for name in ("Absent", "lib/Hidden", "lib/Half", "lib/Face", "lib/Orphan", "java/lang/Class")
    ),
    *(f"ldc Class {name}" for name in ("[[LAbsent;", "[Llib/Hidden;", "jdk/internal/misc/Unsafe")),
    "aconst_null, checkcast Absent",
    "ldc String S, instanceof Absent",
    "iconst_m1, anewarray Absent",
    "iconst_m1, multianewarray [[Llib/Hidden; 1",
    *(
        f"getstatic lib/Target.{name}:I"
        for name in ("absent", "open", "secret", "localStatic", "guardedStatic")
    ),
    *(f"aconst_null, getfield lib/Target.{name}:I" for name in ("absent", "open", "openStatic", "secret")),
    "getstatic lib/Target.openStatic:J",
    "getstatic lib/Both.openStatic:I",
    "getstatic lib/Failing.value:I",
    "getstatic lib/Target.constant:I, putstatic lib/Target.constant:I",
    *(f"invokestatic lib/Target.{name}:()V" for name in ("absent", "open", "secretStatic", "unbound")),
    *(f"invokestatic lib/{name}:()V" for name in ("Face.helper", "Both.helper", "Unverifiable.m")),
    "interface invokestatic lib/Target.openStatic:()V",
    "interface invokestatic lib/Face.helper:()V",
    *(
        f"aconst_null, invokevirtual lib/Target.{name}:()V"
        for name in ("absent", "open", "openStatic", "local")
    ),
    "aconst_null, invokevirtual lib/Face.open:()V",
    "aconst_null, invokeinterface lib/Target.open:()V",
    "aconst_null, invokeinterface lib/Face.helper:()V",
    "aconst_null, invokeinterface lib/Face.clone:()Ljava/lang/Object;",
    "ldc String S, invokeinterface lib/Face.open:()V",
    "ldc String S, invokeinterface lib/Face.hashCode:()I",
    *(f"{NEW('lib/Both')}, invokeinterface lib/Face.{name}:()V" for name in ("open", "guarded", "missing")),
    f"{NEW('lib/Both')}, invokevirtual lib/Both.missing:()V",
    f"{NEW('lib/Rest')}, invokevirtual lib/Half.missing:()V",
    "new lib/Target, iconst_0, invokespecial lib/Target.<init>:(I)V",
    "new lib/Hidden",
    "new lib/Failing, invokespecial lib/Failing.<init>:()V",
    "a:, aconst_null, athrow, b:, frame / java/lang/Throwable, catch a b b Absent",
]


def create_instruction_case(text):
    return [create_case(text), *create_library()]


def create_abstract_super_call(receiver):
    builder = create_case(f"{receiver}, invokespecial lib/Half.missing:()V", extends="lib/Half")
    return [builder.add_default_constructor(), *create_library()]


def create_special_call_in_interface(receiver, method):
    """The verifier accepts any object as an interface type. A loop first makes the call site hot."""
    call = "interface invokestatic Face.call:(LFace;)V"
    loop = f"sipush 5000, a:, frame / I, {NEW('Member')}, {call}, iconst_1, isub, dup, ifne a, pop"
    builder = create_case(f"{loop}, {receiver}, {call}")
    face = ClassBuilder("Face", flags=INTERFACE_FLAGS, version=JAVA_25_VERSION)
    face.method("own", "()I", PRIVATE).iconst_0().ireturn()
    write_code(face.method("call", "(LFace;)V"), f"aload_0, {method}:()I, return")
    return [builder, face, ClassBuilder("Member", implements=["Face"]).add_default_constructor()]


def create_final_update(version, is_static, writer):
    """The initializer's own update comes first, and resolves the same constant."""
    builder = create_case(f"{NEW('Case')}, invokevirtual Case.update:()V", version=(version, 0))
    field = builder.field("f", "I", FINAL | (STATIC if is_static else 0))
    put = f"iconst_1, putstatic {field}" if is_static else f"aload_0, iconst_1, putfield {field}"
    write_code(builder.method("<clinit>", "()V"), f"{put if is_static else ''}, return")
    in_constructor = put if not is_static or writer == "<init>" else ""
    constructor = f"aload_0, invokespecial java/lang/Object.<init>:()V, {in_constructor}, return"
    write_code(builder.method("<init>", "()V", PUBLIC), constructor)
    write_code(
        builder.method("update", "()V", PUBLIC), f"{STEP}, {put if writer == 'update' else ''}, return"
    )
    return [builder]


def create_super_call(middle_flags):
    """Case calls Top.m with invokespecial. Middle, between the two, declares `m` with `middle_flags`."""
    top, middle = ClassBuilder("Top").add_default_constructor(), ClassBuilder("Middle", extends="Top")
    top.method("m", "()V", PUBLIC).invokestatic("Runner.step:()V").return_()
    middle.add_default_constructor().method("m", "()V", middle_flags).return_()
    return [
        top,
        middle,
        create_case(f"{NEW('Case')}, invokespecial Top.m:()V", extends="Middle").add_default_constructor(),
    ]


def create_transitive_override(version):
    """Case can override the public Top.m only by way of the package-private Middle.m."""
    top, middle = (
        ClassBuilder("lib/Top").add_default_constructor(),
        ClassBuilder("lib/Middle", extends="lib/Top"),
    )
    top.method("m", "()V", PUBLIC).return_()
    middle.add_default_constructor().method("m", "()V", 0).return_()
    builder = create_case(
        f"{NEW('Case')}, invokevirtual lib/Top.m:()V", extends="lib/Middle", version=(version, 0)
    )
    builder.add_default_constructor().method("m", "()V", PUBLIC).invokestatic("Runner.step:()V").return_()
    return [top, middle, builder]


def create_missing_implementation(call):
    """Face has a default method, so HotSpot fills the vtable slot of its abstract one with an overpass."""
    face = ClassBuilder("Face", flags=INTERFACE_FLAGS, version=JAVA_25_VERSION)
    face.method("present", "()V", PUBLIC).return_()
    face.method("missing", "()V", PUBLIC | ABSTRACT)
    return [
        face,
        create_case(f"{NEW('Case')}, {call}.missing:()V", implements=["Face"]).add_default_constructor(),
    ]


def create_reabstraction():
    """The resolved method is concrete, and the selected one abstract."""
    top = ClassBuilder("Top").add_default_constructor()
    top.method("m", "()V", PUBLIC).return_()
    builder = create_case(f"{NEW('Case')}, invokevirtual Top.m:()V", extends="Top").add_default_constructor()
    builder.method("m", "()V", PUBLIC | ABSTRACT)
    return [top, builder]


def create_false_nestmate(host_name):
    member = ClassBuilder("Member", version=JAVA_25_VERSION)
    member.attribute("NestHost", member.pool.klass(host_name)).field("secret", "I", PRIVATE | STATIC)
    return [member, create_case("getstatic Member.secret:I"), *create_library()]


def create_method_handle_load(kind, tag, reference):
    builder = ClassBuilder("Case", version=JAVA_25_VERSION)
    index = builder.pool.method_handle(kind, builder.pool.member(tag, reference))
    write_code(builder.method("run", "()I"), f"raw 13 {index:04x}, iconst_1, ireturn")
    return [builder, *create_library()]


def create_case_with_supertypes(**options):
    return [create_case(**options), *create_library(), ClassBuilder("lib/Loop", extends="Case")]


def create_sealed_hierarchy(name, permitted, flags=PUBLIC, case_flags=PUBLIC, version=69):
    parent = ClassBuilder(name, flags=flags, version=(version, 0))
    parent.attribute("PermittedSubclasses", len(permitted), *map(parent.pool.klass, permitted))
    relation = {"implements": [name]} if flags & INTERFACE else {"extends": name}
    return [parent, create_case(flags=case_flags, **relation)]


def create_final_override(inherited_flags, overriding_flags, parent_name="lib/Parent"):
    parent, child = ClassBuilder(parent_name), create_case(extends=parent_name)
    parent.method("m", "()V", inherited_flags | FINAL).return_()
    child.method("m", "()V", overriding_flags).return_()
    return [parent, child]


def create_interface_with_method(method):
    builder = create_case(flags=INTERFACE_FLAGS)
    builder.method(method, "()V", PUBLIC | ABSTRACT)
    return [builder]


def create_class_initializer(version, flags, descriptor="()V"):
    builder = create_case(version=(version, 0))
    code = builder.method("<clinit>", descriptor, flags)
    if code:
        write_code(code, f"{STEP}, return")
    return [builder]


def create_ignored_attribute(name, version):
    return [create_case(version=(version, 0)).attribute(name, 999, 999, 999)]


SCENARIOS = [
    *(partial(create_instruction_case, text) for text in INSTRUCTIONS),
    *(partial(create_abstract_super_call, receiver) for receiver in ("aconst_null", NEW("Case"))),
    *(
        partial(create_special_call_in_interface, receiver, method)
        for receiver in ("aconst_null", "ldc String S", NEW("Member"))
        for method in ("interface invokespecial Face.own", "invokespecial java/lang/Object.hashCode")
    ),
    *(partial(create_super_call, flags) for flags in (PUBLIC, PRIVATE, PUBLIC | STATIC)),
    *(partial(create_transitive_override, version) for version in (50, 51)),
    *(
        partial(create_missing_implementation, call)
        for call in ("invokevirtual Case", "invokeinterface Face")
    ),
    partial(create_reabstraction),
    *(partial(create_false_nestmate, name) for name in ("Case", "Absent", "lib/Target", "[LCase;")),
    partial(create_method_handle_load, 2, FIELD, "lib/Target.absent:LAbsent;"),
    *(
        partial(create_method_handle_load, 6, METHOD, name)
        for name in ("lib/Target.absent:(LAbsent;)V", "lib/Face.helper:()V")
    ),
    *(
        partial(create_final_update, version, is_static, writer)
        for version in (52, 53)
        for is_static in (False, True)
        for writer in ("update", "<init>")
    ),
    *(
        partial(create_case_with_supertypes, extends=name)
        for name in ("Case", "lib/Loop", "lib/Face", "lib/Hidden", "lib/Orphan", "lib/Unverifiable", "[I")
    ),
    *(partial(create_case_with_supertypes, extends=name) for name in ("lib/Failing", "java/lang/String")),
    *(
        partial(create_case_with_supertypes, implements=names)
        for names in (["Case"], ["lib/Target"], ["lib/Face"] * 2)
    ),
    partial(create_case_with_supertypes, implements=["java/lang/constant/ConstantDesc"]),
    partial(create_case_with_supertypes, flags=INTERFACE_FLAGS, extends="lib/Target"),
    *(partial(create_case_with_supertypes, flags=0x8000, version=(version, 0)) for version in (52, 53)),
    *(
        partial(create_case_with_supertypes, version=version)
        for version in ((55, 0xFFFF), (68, 0xFFFF), (69, 0xFFFF), (69, 1))
    ),
    *(partial(create_sealed_hierarchy, "Parent", names) for names in (["Case"], ["Other"], [])),
    partial(create_sealed_hierarchy, "Parent", ["Other"], version=60),
    partial(create_sealed_hierarchy, "Parent", ["Other"], INTERFACE_FLAGS),
    partial(create_sealed_hierarchy, "Parent", ["Case"], PUBLIC | FINAL),
    *(partial(create_sealed_hierarchy, "lib/Parent", ["Case"], case_flags=flags) for flags in (PUBLIC, 0)),
    *(
        partial(create_final_override, inherited, PUBLIC)
        for inherited in (PUBLIC, PROTECTED, 0, PRIVATE, PUBLIC | STATIC)
    ),
    *(partial(create_final_override, 0, flags, "Parent") for flags in (PUBLIC, PRIVATE, STATIC)),
    *(partial(create_interface_with_method, name) for name in ("notify", "finalize", "<init>")),
    *(
        partial(create_class_initializer, version, flags)
        for version in (50, 51)
        for flags in (0, STATIC | PRIVATE | PUBLIC | 0x20, STATIC | NATIVE)
    ),
    *(partial(create_class_initializer, version, STATIC, "(I)V") for version in (50, 51)),
    *(
        partial(create_ignored_attribute, name, version)
        for name, first in (("Signature", 49), ("BootstrapMethods", 51), ("NestHost", 55), ("Record", 60))
        for version in (first - 1, first)
    ),
]


@pytest.fixture(scope="module")
def scenarios(toolchain):
    return Scenarios(
        toolchain,
        "link errors",
        {f"{scenario.func.__name__} {scenario.args} {scenario.keywords}": scenario for scenario in SCENARIOS},
    )


def test_errors_and_their_order_match_hotspot(scenarios, cpu):
    assert scenarios.on_hotplate(cpu) == scenarios.on_hotspot()


def test_error_messages_match_hotspot(scenarios, fastest_cpu):
    """Except for attributes with several faults, of which either VM may report any."""
    actual, expected = (
        scenarios.on_hotplate(fastest_cpu, "-Dmessages=true"),
        scenarios.on_hotspot("-Dmessages=true"),
    )
    titles = [title for title in expected if not title.startswith("create_ignored_attribute")]
    assert {title: actual[title] for title in titles} == {title: expected[title] for title in titles}


def test_compiled_code_throws_the_same_errors(scenarios, fastest_cpu):
    assert scenarios.on_hotplate(fastest_cpu, "-XX:CompileThresholdScaling=0.003") == scenarios.on_hotspot()
    assert any(
        "special_call" in title and "IllegalAccess" in outcome
        for title, outcome in scenarios.on_hotspot().items()
    )


def test_scenarios_cover_every_kind_of_error(scenarios):
    outcomes = " ".join(scenarios.on_hotspot().values())
    kinds = "NoClassDefFound NoSuchField NoSuchMethod IllegalAccess IncompatibleClassChange AbstractMethod"
    for kind in f"{kinds} Instantiation ClassCircularity ClassFormat UnsupportedClassVersion Verify".split():
        assert f" {kind}Error" in outcomes
