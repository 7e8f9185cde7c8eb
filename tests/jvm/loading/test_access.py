"""-XX:+RelaxAccessControlCheck. The ordinary access checks are among the tests of link errors."""

import pytest

from templates.layouts.metadata import Access
from tests.support.classfile import ClassBuilder


@pytest.mark.parametrize(
    ("flag", "version", "expected_status"),
    [
        ("-XX:+RelaxAccessControlCheck", 51, 0),
        ("-XX:+RelaxAccessControlCheck", 52, 1),
        ("-XX:-RelaxAccessControlCheck", 51, 1),
    ],
)
def test_only_old_classes_get_relaxed_access(
    toolchain, fastest_cpu, tmp_path, flag, version, expected_status
):
    hidden = ClassBuilder("other/Internal", flags=Access.SUPER, version=(version, 0))
    hidden.method("run", "()V", Access.PRIVATE | Access.STATIC).return_()
    hidden.write(tmp_path)
    main = ClassBuilder("Main", version=(version, 0))
    main.method("main", "([Ljava/lang/String;)V").invokestatic("other/Internal.run:()V").return_()
    main.write(tmp_path)
    outcome = toolchain.assert_like_java(fastest_cpu, flag, "-cp", tmp_path, "Main")
    assert (outcome.exit_code, "IllegalAccessError" in outcome.stderr) == (
        expected_status,
        bool(expected_status),
    )
