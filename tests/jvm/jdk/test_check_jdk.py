"""`python -m tools.check_jdk`, on the installed JDKs and on small class libraries with one change each."""

import pytest

from jvm.classfile.parser import ClassFile
from templates.bytecodes import Op
from templates.layouts.metadata import Access
from tests.support.class_library import add_native, build_image, read_class
from tools import check_jdk

CLASS_NAMES = [
    *(f"java/lang/{name}" for name in ("Class", "Math", "Runtime", "System", "Thread", "Thread$FieldHolder")),
    "java/lang/ref/Finalizer",
    "java/util/ArrayList",
    "sun/nio/fs/UnixNativeDispatcher",
]


def rename_symbol(old, new):
    return lambda data: data.replace(len(old).to_bytes(2) + old.encode(), len(new).to_bytes(2) + new.encode())


def make_gc_static(data):
    position = next(method.position for method in ClassFile(data).methods if method.name == "gc")
    return (
        data[:position] + (Access.PUBLIC | Access.STATIC | Access.NATIVE).to_bytes(2) + data[position + 2 :]
    )


def invert_max(data):
    file = ClassFile(data)
    method = next(method for method in file.methods if (method.name, method.descriptor) == ("max", "(II)I"))
    code = file.get_code(method).bytecodes
    changed = code.replace(bytes([Op.IF_ICMPLT]), bytes([Op.IF_ICMPGT]))
    return data[: method.position] + data[method.position :].replace(code, changed, 1)


def change_constant(data):
    file = ClassFile(data)
    field = next(field for field in file.fields if field.name == "SUPPORTS_OPENAT")
    offset = file.constants.offsets[field.parse_attributes(file.constants).read_index("ConstantValue")]
    return data[:offset] + (1024).to_bytes(4) + data[offset + 4 :]


@pytest.fixture
def run_check(jdk, tmp_path, capsys):
    """Return a function that checks a library in which `change` has edited one class, or removed it."""

    def write_jdk(name, classes):
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "lib/modules").write_bytes(build_image(classes))
        (tmp_path / name / "release").write_text(f'JAVA_VERSION="{jdk.version}"\n')
        return str(tmp_path / name)

    def run(class_name, change):
        classes = {name: read_class(jdk, name) for name in CLASS_NAMES}
        reference = write_jdk("reference", classes)
        original = classes.pop(class_name)
        if change:
            classes[class_name] = change(original)
            assert classes[class_name] != original
        status = check_jdk.main([write_jdk("update", classes), "--reference", reference])
        return status, capsys.readouterr().out.splitlines()[:-1]

    return run


@pytest.mark.parametrize(
    ("class_name", "change", "expected"),
    [
        (
            "Runtime",
            lambda data: add_native(data, "addedLater", "()I"),
            ".addedLater()I: the native is neither",
        ),
        (
            "Runtime",
            lambda data: add_native(data, "freeMemory", "()I"),
            ".freeMemory()I: the native is neither",
        ),
        ("Runtime", make_gc_static, ".gc()V: the native is neither"),
        (
            "Thread$FieldHolder",
            rename_symbol("threadStatus", "status"),
            ".threadStatus:I: the field is missing",
        ),
        ("System", rename_symbol("initPhase3", "initLastPhase"), ".initPhase3()V: the method is missing"),
        ("ref/Finalizer", None, ": the class is missing"),
    ],
)
def test_incompatible_change_is_an_error(run_check, class_name, change, expected):
    status, findings = run_check(f"java/lang/{class_name}", change)
    assert status == 1
    assert findings[0].startswith(f"error: java/lang/{class_name}{expected}")


@pytest.mark.parametrize(
    ("class_name", "change", "expected"),
    [
        ("java/lang/Math", invert_max, ".max(II)I: an intrinsic replaces"),
        ("sun/nio/fs/UnixNativeDispatcher", change_constant, ".SUPPORTS_OPENAT:I: the constant is 1024"),
    ],
)
def test_possible_change_of_meaning_is_reported_for_review(run_check, class_name, change, expected):
    status, [finding] = run_check(class_name, change)
    assert status == 0
    assert finding.startswith(f"review: {class_name}{expected}")


def test_change_that_the_vm_does_not_depend_on_is_ignored(run_check):
    assert run_check("java/util/ArrayList", rename_symbol("fastRemove", "removeAt")) == (0, [])


@pytest.mark.parametrize("toolchain_name", ["toolchain", "toolchain21"])
def test_installed_jdk_has_no_unknown_native(request, toolchain_name, capsys):
    home = str(request.getfixturevalue(toolchain_name).jdk.home)
    assert check_jdk.main([home, "--reference", home]) == 0, capsys.readouterr().out
    assert "natives only" in capsys.readouterr().out


def test_reference_of_another_release_is_rejected(machine, make_jdk, capsys):
    homes = make_jdk(machine / "newer"), make_jdk(machine / "older", "21.0.9")
    assert check_jdk.main([str(homes[0]), "--reference", str(homes[1])]) == 2
    assert capsys.readouterr().err == "Error: --reference is JDK 21.0.9; name an update of 25\n"
