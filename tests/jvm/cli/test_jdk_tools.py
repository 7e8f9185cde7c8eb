"""The JDK's own tools are large Java programs. On Hotplate they must write what they write on HotSpot."""

from pathlib import Path

from tests.support import process

PROGRAMS = Path(__file__).parents[2] / "programs"
SOURCES = PROGRAMS / "indy/RecordPatterns.java", PROGRAMS / "core/FinallyFlow.java"


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


def test_javac_writes_the_same_bytes(toolchain, fastest_cpu, tmp_path):
    javac = "-m", "jdk.compiler/com.sun.tools.javac.Main", "-g"
    assert toolchain.hotplate(fastest_cpu, *javac, "-d", tmp_path / "actual", *SOURCES) == ("", "", 0)
    process.run(toolchain.jdk.get_tool_path("javac"), "-g", "-d", tmp_path / "expected", *SOURCES)
    assert read_files(tmp_path / "actual") == read_files(tmp_path / "expected") != {}


def test_javap_prints_the_same_listing(toolchain, fastest_cpu):
    javap = "-m", "jdk.jdeps/com.sun.tools.javap.Main", "-c", "-p", "java.util.Optional"
    assert "invokestatic" in toolchain.assert_like_java(fastest_cpu, *javap).stdout


def test_jar_packs_the_same_bytes(toolchain, fastest_cpu, tmp_path):
    arguments = "--date=2020-02-02T00:00:00Z", "--no-compress", "-e", "Main", "-C", PROGRAMS, "core"
    actual_jar, expected_jar = tmp_path / "actual.jar", tmp_path / "expected.jar"
    assert toolchain.hotplate(fastest_cpu, "-m", "jdk.jartool", "-c", "-f", actual_jar, *arguments) == (
        "",
        "",
        0,
    )
    process.run(toolchain.jdk.get_tool_path("jar"), "-c", "-f", expected_jar, *arguments)
    assert actual_jar.read_bytes() == expected_jar.read_bytes()
