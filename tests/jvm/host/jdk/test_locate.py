"""The search for a JDK, and the errors for unusable ones."""

import shutil
import sys

import pytest

from jvm.cli.jdk import main
from jvm.errors import LaunchError
from jvm.host.jdk.locate import find_jdk, get_install_directory
from tests.support.class_library import build_image, read_class
from tests.support.process import run


def test_sources_are_tried_in_order(machine, make_jdk, monkeypatch):
    homes = [
        machine / "named",
        machine / "java_home",
        machine / "on_path",
        get_install_directory() / "lib/jvm",
    ]
    homes += [machine / "conda/lib/jvm", machine / "jvm/any"]
    for home in homes:
        make_jdk(home)
    (machine / "bin").mkdir()
    (machine / "bin/java").symlink_to(machine / "on_path/bin/java")
    monkeypatch.setenv("HOTPLATE_JDK", str(machine / "named"))
    monkeypatch.setenv("JAVA_HOME", str(machine / "java_home"))
    monkeypatch.setenv("CONDA_PREFIX", str(machine / "conda"))

    assert find_jdk(str(make_jdk(machine / "explicit"))).home == machine / "explicit"
    for home in homes:
        assert find_jdk().home == home
        monkeypatch.setenv("HOTPLATE_JDK", "")
        shutil.rmtree(home)
    with pytest.raises(LaunchError, match=r"^no JDK 25 or 21 found; .*`hotplate jdk install`$"):
        find_jdk()


@pytest.mark.parametrize("version", ["1.8.0_25", "17.0.25", "21.0.9", "26-ea", "250"])
def test_unsupported_and_less_preferred_versions_are_skipped(machine, make_jdk, monkeypatch, version):
    other = make_jdk(machine / "jvm/z", version)
    monkeypatch.setenv("JAVA_HOME", str(other))
    monkeypatch.setenv("PATH", str(other / "bin"))
    expected = make_jdk(machine / "jvm/a")
    assert find_jdk().home == expected


CLASSES = {"java/lang/Class": bytes(10)}
UNUSABLE_IMAGES = {
    "is compressed": build_image(CLASSES, compressed=True),
    "cannot be read": b"",
    "is not a module image": bytes(100),
    "is truncated": build_image(CLASSES)[:-1],
    "has no java.lang.Class": build_image({"java/lang/Other": b""}),
    "OpenJ9": build_image(CLASSES | {"java/lang/J9VMInternals": b""}),
}


@pytest.mark.parametrize("reason", UNUSABLE_IMAGES)
@pytest.mark.parametrize("other_version", ["25.0.2", "21.0.9"])
def test_jdk_with_an_unusable_image_is_skipped(machine, make_jdk, monkeypatch, reason, other_version):
    unusable = make_jdk(machine / "unusable")
    (unusable / "lib/modules").write_bytes(UNUSABLE_IMAGES[reason])
    monkeypatch.setenv("JAVA_HOME", str(unusable))
    for requested in (None, "25", str(unusable)):
        with pytest.raises(LaunchError, match=f"{unusable}.*{reason}"):
            find_jdk(requested)
    expected = make_jdk(machine / "jvm/other", other_version)
    assert find_jdk().home == expected


def test_version_is_read_from_the_image_without_a_release_file(jdk, machine, make_jdk):
    home = make_jdk(machine / "jvm/conda/lib/jvm")
    (home / "release").unlink()
    version_class = {"java/lang/VersionProps": read_class(jdk, "java/lang/VersionProps")}
    (home / "lib/modules").write_bytes(build_image(CLASSES | version_class))
    assert find_jdk() == (home, jdk.version.partition("-")[0])


@pytest.mark.parametrize("version", ["25", "25-ea", "25.0.2"])
@pytest.mark.parametrize(
    "home_subdirectory", ["", "Contents/Home", "lib/jvm", "libexec/openjdk.jdk/Contents/Home"]
)
def test_home_is_found_inside_a_package_and_resolved(machine, make_jdk, version, home_subdirectory):
    home = make_jdk(machine / "package" / home_subdirectory, version)
    (machine / "link").symlink_to(machine / "package")
    jdk = find_jdk(str(machine / "link"))
    assert (jdk.home, jdk.version, jdk.modules) == (home, version, home / "lib/modules")


@pytest.mark.parametrize("source", ["--jdk", "HOTPLATE_JDK"])
@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda home: (shutil.rmtree(home), home.touch()), "not a directory"),
        (lambda home: (home / "release").unlink(), "no `release` file"),
        (lambda home: (home / "release").write_text('JAVA_VERSION=""'), "it is Java"),
        (lambda home: (home / "release").write_bytes(b"\xff\0"), "no JAVA_VERSION"),
        (lambda home: (home / "release").write_text('JAVA_VERSION="17.0.2"'), "it is Java 17.0.2"),
        (lambda home: (home / "lib/modules").unlink(), "no lib/modules"),
    ],
)
def test_unusable_named_jdk_is_an_error(machine, make_jdk, monkeypatch, source, damage, reason):
    make_jdk(machine / "jvm/good")
    home = make_jdk(machine / "named")
    damage(home)
    if source == "HOTPLATE_JDK":
        monkeypatch.setenv(source, str(home))
    with pytest.raises(LaunchError) as error_info:
        find_jdk(str(home) if source == "--jdk" else None)
    [message] = str(error_info.value).splitlines()
    assert f"{home} (from {source})" in message
    assert reason in message


def test_missing_tool_is_an_error(machine, make_jdk):
    jdk = find_jdk(str(make_jdk(machine / "runtime")))
    assert jdk.get_tool_path("java") == machine / "runtime/bin/java"
    with pytest.raises(LaunchError, match="has no bin/javac"):
        jdk.get_tool_path("javac")


def test_jdk_in_java_home_is_found_without_importing_libraries(machine, make_jdk):
    script = "import sys; from jvm.host.jdk.locate import find_jdk; find_jdk(); print(*sys.modules)"
    outcome = run(sys.executable, "-c", script, env={"JAVA_HOME": str(make_jdk(machine / "jdk"))})
    assert outcome.exit_code == 0, outcome.stderr
    assert not {"platformdirs", "rattler", "rich"} & set(outcome.stdout.split())


def test_path_command_prints_the_home(machine, make_jdk, capsys):
    home = make_jdk(machine / "jvm/any")
    assert main(["path"]) == 0
    assert capsys.readouterr().out == f"{home}\n"


@pytest.mark.parametrize(
    "args", [[], ["remove"], ["path", "extra"], ["path", "--jdk", ""], ["path"]], ids=str
)
def test_command_reports_problems_in_one_line(machine, args):
    with pytest.raises(LaunchError) as error_info:
        main(args)
    assert len(str(error_info.value).splitlines()) == 1
