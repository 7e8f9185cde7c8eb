"""Jars, modules, source files, argument files, variables and locales, each against `java`."""

import os
import re
import shutil
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvm.cli.argument_files import split_argument_file
from jvm.cli.java_options import parse_command_line
from jvm.cli.sources import find_public_class
from jvm.errors import LaunchError
from tests.support import process

SHOW = """
package app;

public class Show {
    public static void main(String[] args) throws Exception {
        for (String arg : args) System.out.println(arg + arg.chars().boxed().toList());
        var properties = new java.util.TreeMap<>(System.getProperties());
        properties.keySet().removeIf(name -> !name.toString().matches(System.getProperty("show", "key.*")));
        System.out.println(properties);
        System.out.println(Show.class.getModule().getName() + " " + Show.class.desiredAssertionStatus() + " "
                + String.class.desiredAssertionStatus() + " "
                + Object.class.getModule().isOpen("java.lang", Show.class.getModule()));
        if (args.length > 0 && args[0].equals("lib")) System.out.println(lib.Lib.name());
        if (System.getProperty("locale") != null) {
            System.out.println(java.util.TimeZone.getDefault().getID() + " " + System.getenv("LC_CTYPE"));
            System.out.println(new java.io.File(args[0]).exists() + " " + java.util.Locale.getDefault());
        }
    }
}
"""
LIB = 'package lib; public class Lib {{ public static String name() {{ return "{}"; }} }}'

FILES = {
    "src/app/app/Show.java": SHOW,
    "src/app/module-info.java": "module app { requires lib; }",
    "src/lib/lib/Lib.java": LIB.format("base"),
    "src/lib/module-info.java": "module lib { exports lib; }",
    "newer/Lib.java": LIB.format("newer"),
    "tree/app/Show.java": SHOW,
    "tree/lib/Lib.java": LIB.format("from source"),
    "Two.java": """class First { public static void main(String[] args) { throw new Error("first"); } }
                   class Two { public static void main(String[] args) {} }""",
    "ForName.java": """class ForName { public static void main(String[] args) throws Exception {
        System.out.println(Class.forName("tree.Plugin$Inner") + " " + System.getProperty("java.class.path"));
        new java.util.Date(1, 2, 3);
        try { String s = null; s.length(); } catch (Exception e) { System.out.println(e); }
        ForName.class.getClassLoader().loadClass("Broken"); } }""",
    "tree/Plugin.java": "package tree; public class Plugin { static class Inner {} }",
    "Broken.java": "class Broken { int f() { return true; } }",
    "Glob.java": """class Glob extends Base { String glob = "src/*"; } // \udcc4\udce3 is GBK
                    public class Base { public static void main(String[] a) { System.out.println("ran"); } }""",
    "NoMain.java": "class Other { void main(int x) {} } class NoMain { private static void main() {} }",
    "Misplaced.java": "package p; class Misplaced { void main() {} }",
    "Preview.java": "void main() { IO.println(1L instanceof int); }",
    "script": "#!/usr/bin/java --source 21\nclass S { public static void main(String[] a) { System.exit(7); } }",
    "lower.java": "public class Upper { public static void main(String[] a) { System.exit(8); } }",
    "arguments": """# a comment\r\n-cp "mods/app" -Dkey='a "b"\\t\\\n     c'\\d\r\napp.Show @one '' "open\n2""",
    "options": "-Dkey.file=1 -Dkey.lost=#fff\n-ea",
    "é": "",
}


@pytest.fixture(scope="module")
def directory(toolchain):
    def create_files(directory):
        for name, text in FILES.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8", errors="surrogateescape")
        for arguments in ("-d mods --module-source-path src -m app,lib", "-d newer newer/Lib.java"):
            assert (
                process.run(toolchain.jdk.get_tool_path("javac"), *arguments.split(), cwd=directory).exit_code
                == 0
            )

        def write_jar(name, manifest, entries):
            with zipfile.ZipFile(directory / name, "w", zipfile.ZIP_DEFLATED) as file:
                file.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{manifest}\n")
                for entry, source in entries.items():
                    file.write(directory / source, entry)

        manifest = "Main-Class: app.Show\nClass-Path: the%20lib.jar\nAdd-Opens: java.base/java.lang"
        write_jar("app.jar", manifest, {"app/Show.class": "mods/app/app/Show.class"})
        versions = {"lib/Lib.class": "mods/lib/lib/Lib.class"}
        versions["META-INF/versions/17/lib/Lib.class"] = "newer/lib/Lib.class"
        write_jar("the lib.jar", "Multi-Release: true", versions)

    return toolchain.get_cached_directory("launcher", create_files)


@pytest.fixture
def run_both(toolchain, directory, fastest_cpu):
    """Return a function that runs a command line on Hotplate and on `java`, and returns both outcomes."""

    def run_both(line, env=None):
        args, env = line.split(), {"LC_ALL": "C.UTF-8"} if env is None else env
        expected = process.run(toolchain.jdk.get_tool_path("java"), *args, cwd=directory, env=env)
        return toolchain.hotplate(fastest_cpu, *args, cwd=directory, env=env), expected

    return run_both


PATHS = "-Dshow=java.class.path|sun.java.command|jdk.module.*"

# By command line, a substring of its expected output.
EXPECTED_OUTPUTS = {
    f"-cp ignored -jar {PATHS} app.jar lib @options": "newer",
    "-jar missing.jar": "Unable to access",
    "-jar options": "Invalid or corrupt",
    f"{PATHS} -esa -p mods --add-opens java.base/java.lang=app -m app/app.Show lib -x": "app false true true",
    "--module-path=mods --patch-module lib=newer -ea:app... --module=app/app.Show lib": "newer",
    "-p mods --add-modules lib --add-modules=java.sql -cp mods/app app.Show lib": "base",
    "-p mods -m app": "does not have a ModuleMainClass",
    "-m missing": "Module missing not found",
    "-p mods -d lib": "exports lib",
    "--limit-modules java.sql --list-modules": "java.xml@",
    "-p mods --validate-modules": "",
    "--dry-run -jar app.jar": "",
    "--add-opens": "requires modules",
    "@options @arguments @options": "key.file=1",
    "--disable-@files @options": "main class @options",
    "tree/app/Show.java lib": "from source",
    "Two.java": "first",
    "ForName.java": "class tree.Plugin$Inner .",
    "Glob.java": "ran",
    "Broken.java": "error: compilation failed",
    "NoMain.java": "can't find main",
    "Misplaced.java": "does not match its package name",
    "--enable-preview Preview.java": "true",
}


@pytest.mark.parametrize("line", EXPECTED_OUTPUTS)
def test_command_line_matches_java(run_both, line):
    actual, expected = run_both(line)
    assert EXPECTED_OUTPUTS[line] in expected.stdout + expected.stderr
    assert actual == expected


@pytest.mark.parametrize(("line", "exit_code"), [("--source 21 script", 7), ("lower.java", 8)])
def test_source_launch_accepts_files_that_javac_refuses(toolchain, directory, fastest_cpu, line, exit_code):
    assert toolchain.hotplate(fastest_cpu, *line.split(), cwd=directory) == ("", "", exit_code)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('class A { String s = "/*"; } public final class B {} // */', "B"),
        ('class A { char c = \'{\'; String s = """\npublic class X \\""" """; }\n public record R() {}', "R"),
        ("class A {\npublic class Nested {} } /* public class X */", None),
        ("@A(B.class) public @C({D.class}) @interface 名 {}", "名"),
        ("public void main() {} class Helper {}", None),
    ],
)
def test_public_class_is_found_outside_comments_and_literals(source, expected):
    assert find_public_class(source) == expected


def test_variables_are_picked_up_in_order(run_both):
    env = {
        "JAVA_TOOL_OPTIONS": "-Dkey1='a b'c -Dkey2=tool -Dkey3=tool",
        "JDK_JAVA_OPTIONS": '-Dkey2="jdk\\n" -Dkey3=jdk -cp mods/app @options',
        "_JAVA_OPTIONS": "-Dkey4=last",
    }
    actual, expected = run_both("-Dkey3=typed -Dkey4=typed app.Show", env)
    assert "key1=a bc, key2=jdk\\n, key3=typed, key4=last" in expected.stdout
    assert actual == expected


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "LANG=C TZ=Asia/Tokyo",
        "LANG=C.UTF-8 TZ=XYZ-3",
        "LC_CTYPE=POSIX",
        "LC_CTYPE=C.UTF-8",
        "LANG=no_SUCH",
    ],
)
def test_locale_encodings_and_time_zone_match_java(run_both, monkeypatch, setting):
    for name in [name for name in os.environ if name.startswith(("LC_", "LANG"))]:
        monkeypatch.delenv(name)
    line = "-Dlocale -Dkey=é -Dshow=key|user.(lang|country).*|.*encoding -cp mods/app app.Show é"
    actual, expected = run_both(line, dict(pair.split("=") for pair in setting.split()))
    assert ("é[233]" in expected.stdout) == ("UTF-8" in setting)
    assert actual == expected


@pytest.mark.parametrize(("option", "stream"), [("-version", 1), ("--version", 0)])
def test_version_shows_the_jdk_and_hotplate(run_both, option, stream):
    actual, expected = run_both(f"{option} Ignored")
    assert actual[stream].splitlines()[:2] == expected[stream].splitlines()[:2]
    assert actual[stream].splitlines()[2].startswith("Hotplate 64-Bit VM")
    assert (actual[1 - stream], actual.exit_code) == ("", 0)


def test_tuning_flags_get_one_warning(run_both):
    flags = "-server -XX:+UseParallelGC -XX:MetaspaceSize=1g -Xbatch"
    actual, expected = run_both(f"{flags} -XX:MaxHeapSize=64m -jar app.jar")
    assert actual == (expected.stdout, f"Hotplate warning: ignoring {flags}\n", 0)


def test_boot_module_cannot_be_patched(run_both):
    actual, _ = run_both("--patch-module java.logging=newer -jar app.jar")
    assert (actual.exit_code, "cannot patch java.logging" in actual.stderr) == (1, True)


@pytest.mark.parametrize(
    ("subdirectory", "path", "class_path"),
    [(".", "mods/app/app/Show.class", "mods/app:."), ("mods/app/app", "Show.class", "..:.")],
)
def test_class_file_adds_its_root_to_the_class_path(directory, monkeypatch, subdirectory, path, class_path):
    monkeypatch.chdir(directory / subdirectory)
    monkeypatch.delenv("CLASSPATH", raising=False)
    command = parse_command_line([path])
    assert (command.program.name, command.options.properties["java.class.path"]) == ("app.Show", class_path)


@pytest.mark.parametrize(
    ("line", "variable", "message"),
    [
        ("Show.class", "", "its path must end in app/Show.class"),
        ("@missing", "", "could not open `missing'"),
        ("@utf16", "", "save it as UTF-8"),
        ("-jar", "", "requires jar file"),
        ("-XX:UseG1GC", "", "Missing +/- setting"),
        ("-XX:+MaxGCPauseMillis", "", "Improperly specified"),
        ("-XX:MaxDirectMemorySize=lots", "", "Invalid direct memory size"),
        ("-javaagent:a.jar", "", "not supported"),
        ("--source 21 -jar a.jar", "", "cannot go with -jar"),
        ("Main", "Other", "Cannot specify main class"),
        ("Main", "-jar", "Option -jar is not allowed"),
        ("Main", "'open", "Unmatched quote"),
    ],
)
def test_invalid_command_line_is_refused(directory, tmp_path, monkeypatch, line, variable, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JDK_JAVA_OPTIONS", variable)
    shutil.copy(directory / "mods/app/app/Show.class", tmp_path)
    (tmp_path / "utf16").write_text("-ea", encoding="utf-16")
    with pytest.raises(LaunchError, match=re.escape(message)):
        parse_command_line(line.split())


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.text("ab \t\n\r\\#'\"@é")))
def test_any_word_can_be_quoted_in_an_argument_file(words):
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
    assert split_argument_file(" # why\n".join(f'"{word.translate(escapes)}"' for word in words)) == words


@settings(derandomize=True, max_examples=300, database=None)
@given(st.text("an \n\r\\#'\""))
def test_any_argument_file_can_be_split(text):
    assert len("".join(split_argument_file(text))) <= len(text)


def test_plain_command_line_imports_no_optional_module():
    script = (
        "import sys, jvm.cli.java_options as o; o.parse_command_line(['-ea', 'Main']); print(*sys.modules)"
    )
    modules = set(process.run(sys.executable, "-c", script).stdout.split())
    assert "jvm.cli.vm_flags" in modules
    assert not modules & {"zipfile", "shlex", "jvm.cli.argument_files", "jvm.cli.hotspot_flags"}
