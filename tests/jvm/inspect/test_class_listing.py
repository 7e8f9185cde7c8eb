"""Compare `hotplate javap` with the JDK's javap, and run it on malformed files."""

import random
import re
import struct
import zipfile
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asm.listing_text import format_plain_text
from jvm.host.jdk.image import ModuleImage
from jvm.inspect.classfile.views import MalformedClassFileError, format_hex_dump, format_listing
from jvm.inspect.numbers import format_floating_point
from jvm.inspect.text import escape_unprintable
from templates.kinds import DOUBLE, FLOAT
from tests.support import process
from tests.support.classfile import ClassBuilder

ALL_ATTRIBUTES_SOURCE = r"""
import java.lang.annotation.*;
import java.util.*;

@Target({ElementType.TYPE_USE, ElementType.PARAMETER})
@interface Use { int value() default 0; }

@Everything.Note(flag = true, b = -1, s = 2, c = 'x', j = 3, f = 1e10f, d = 1e-5, text = "a\"b", type = int[].class,
    policy = RetentionPolicy.CLASS, one = @Use, many = {@Use(1), @Use(2)})
public class Everything<@Use T extends @Use Object & Comparable<? super T>>
        extends @Use ArrayList<T> {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        boolean flag(); byte b(); short s(); char c(); long j(); float f(); double d(); String text();
        Class<?> type(); RetentionPolicy policy(); Use one() default @Use(7); Use[] many() default {};
    }
    sealed interface Shape permits Pair { default int size() { return 1; } }
    record Pair<A>(@Use A first, int... rest) implements Shape {}
    class Inner<U> {}

    static final String HOSTILE = "\033[2J\0\u202e\ud800\n";
    static final double[] EDGES = {4.9e-324, 2e-3, 1e7, 1e23, -0.0, 0.0 / 0, -1.0 / 0, 1.7976931348623157e308};
    Map<@Use ? extends @Use T, @Use int @Use []> map;
    volatile Everything<T>.Inner<?> inner;

    @Deprecated
    synchronized <E extends Exception> Object run(@Use int key, final Object any) throws E, @Use Error {
        @Use int wide = key;
        wide += 1000;
        switch (key) { case 1: case 2: case 3: wide++; }
        switch (key) { case -5: case 100000: wide--; }
        try { any.wait(); } catch (@Use InterruptedException e) { return new @Use int[2][3][]; } finally { wide++; }
        Runnable task = () -> new Object() { public String toString() { return "n" + key; } };
        return any instanceof @Use String ? new StringBuilder(key > 0 ? "a" : null) : (@Use Object) new long[wide];
    }
}
"""


@pytest.fixture(scope="module")
def classes(toolchain):
    return toolchain.compile_source(ALL_ATTRIBUTES_SOURCE, "-g", "-parameters")


def assert_matches_javap(jdk, files):
    outcome = process.run(jdk.get_tool_path("javap"), "-J-Dstdout.encoding=UTF-8", "-c", "-v", "-p", *files)
    listings = re.split(r"^Classfile .*\n.*\n.*\n", outcome.stdout, flags=re.MULTILINE)[1:]
    for file, listing in zip(files, listings, strict=True):
        rows, error_count = format_listing(file.read_bytes())
        # javap has no names for these two constants.
        actual = re.sub(r"(?m)^( *#\d+ = )(Module |Package)", r"\1Unknown", format_plain_text(rows))
        assert actual.split("\n") == [escape_unprintable(line) for line in listing.split("\n")], file
        assert error_count == len(re.findall("(?m)^Error: ", listing)), file


def write_class_files(directory, contents):
    files = [directory / f"{index}.class" for index in range(len(contents))]
    for file, data in zip(files, contents, strict=True):
        file.write_bytes(data)
    return files


def encode_utf8_constant(text):
    return b"\x01" + len(text.encode()).to_bytes(2) + text.encode()


@pytest.fixture
def jdk25(jdk):
    if jdk.release != 25:
        pytest.skip("the wording of javap's errors differs between releases")
    return jdk


def test_every_javac_attribute_matches_javap(jdk, classes, tmp_path):
    # javap prints a lone surrogate as a question mark.
    data = (classes / "Everything.class").read_bytes().replace(b"\xed\xa0\x80", b"abc")
    (tmp_path / "Everything.class").write_bytes(data)
    assert_matches_javap(jdk, [tmp_path / "Everything.class", *sorted(classes.glob("Everything$*.class"))])


def test_library_classes_match_javap(jdk, tmp_path):
    with closing(ModuleImage(jdk.modules)) as image:
        # The Holder classes that jlink generates have flags that javap reports as errors.
        pattern = re.compile(r"/java\.\w+/(java|javax)/(?!.*Holder).*\.class")
        names = random.Random(5).sample(sorted(filter(pattern.fullmatch, image.list_names())), 150)
        names += [f"/java.base/java/lang/{name}.class" for name in ("Object", "Double", "Float", "Math")]
        names += ["/java.base/module-info.class", "/java.sql/module-info.class"]
        names += ["/jdk.incubator.vector/module-info.class"]  # has a ModuleResolution attribute
        files = [tmp_path / name.replace("/", ".").lstrip(".") for name in names]
        for name, file in zip(names, files, strict=True):
            file.write_bytes(image.read(name))
    assert_matches_javap(jdk, files)


def test_package_info_and_character_ranges_match_javap(jdk, tmp_path):
    (tmp_path / "package-info.java").write_text("@Deprecated package a.b;")
    (tmp_path / "A.java").write_text(
        "class A { int f(int x) { return x > 0 ? f(x - 1) : new int[x].length; } }"
    )
    process.run(jdk.get_tool_path("javac"), "-Xjcov", "-d", ".", "package-info.java", "A.java", cwd=tmp_path)
    files = [tmp_path / "a/b/package-info.class", tmp_path / "A.class"]
    for file in files:  # javap prints these two without a line break, so make them unknown attributes
        data = file.read_bytes().replace(b"SourceID", b"SourceId")
        file.write_bytes(data.replace(b"CompilationID", b"CompilationId"))
    assert_matches_javap(jdk, files)


def test_unusual_names_and_strings_match_javap(jdk25, tmp_path):
    contents = []
    for text in ("a ", " ", "a-b", "it's", 'a"b', "a\\b", "1a", "€a", "a²", "e\u0301", "类", "p/q-r/A"):
        builder = ClassBuilder(text, extends=f"{text}Base", implements=[f"{text}I"])
        builder.field(text, f"L{text};", constant=("String", text))
        builder.method(text, f"(L{text};)V").getstatic(f"{text}.{text}:L{text};").return_()
        builder.attribute("SourceFile", builder.pool.utf8(text)).attribute("InnerClasses", 0)
        contents.append(builder.attribute(text).attribute(f"{text}2", *range(8)).to_bytes())
    assert_matches_javap(jdk25, write_class_files(tmp_path, contents))


def test_mutated_signatures_match_javap(jdk25, toolchain, tmp_path):
    source = """class Generic<T extends Number & Comparable<T>> {
        Generic<? super T>[] field; void first() {}
        <E extends Exception> T plain(int i) throws E { return null; } static <U> void modified(U[]... u) {}
    }"""
    data = (toolchain.compile_source(source) / "Generic.class").read_bytes()
    signatures = re.findall(r"Signature: #\d+ +// (.*)", format_plain_text(format_listing(data)[0]))
    assert len(signatures) == 4
    generator, contents = random.Random(2), []
    for signature in signatures * 60:
        index = generator.randrange(len(signature) + 1)
        suffix = generator.choice([signature[index:], signature[index + 1 :], ""])
        mutated = signature[:index] + generator.choice(["", *"<>:;.[/^()*+LTIx"]) + suffix
        contents.append(data.replace(encode_utf8_constant(signature), encode_utf8_constant(mutated)))
    files = write_class_files(tmp_path, contents)
    assert_matches_javap(jdk25, files)


def test_access_flags_match_javap_in_each_version(jdk25, tmp_path):
    generator, contents = random.Random(3), []
    for major in (45, 46, 48, 49, 51, 52, 53, 60, 61, 69) * 5:
        flags = [generator.getrandbits(16) & generator.getrandbits(16) for _ in range(4)]
        builder = ClassBuilder("A", flags=flags[0] & 0x7FFF, version=(major, 0))
        builder.field("f", "I", flags[1])
        for name in ("m", "n"):
            if code := builder.method(name, "([I[IJ)V", flags[2]):
                code.return_()
        builder.attribute("InnerClasses", 1, builder.pool.klass("A$1"), 0, 0, flags[3])
        contents.append(builder.to_bytes())
    assert_matches_javap(jdk25, write_class_files(tmp_path, contents))


def test_command_lists_all_files_and_fails_on_malformed_signature(tmp_path):
    builder = ClassBuilder("Bad")
    files = (
        builder.attribute("Signature", builder.pool.utf8("L")).write(tmp_path),
        ClassBuilder("Good").write(tmp_path),
    )
    stdout, stderr, exit_code = process.hotplate("javap", *files)
    assert "\nError: Unexpected end of signature at position 1, expected an identifier: L\n" in stdout
    assert "public class Good" in stdout
    assert (stderr, exit_code) == (f"Error: the listing of {files[0]} has 1 error\n", 1)


def test_floating_point_format_matches_java(toolchain):
    generator = random.Random(1)
    doubles = (
        [generator.getrandbits(63) for _ in range(200)]
        + [exponent << 52 for exponent in range(0, 2047, 7)]
        + [1, 2]
    )
    floats = (
        [generator.getrandbits(31) for _ in range(200)] + [exponent << 23 for exponent in range(256)] + [1, 2]
    )
    source = """class Numbers { public static void main(String[] args) { for (String a : args) System.out.println(
        a.length() > 8 ? "" + Double.longBitsToDouble(Long.parseLong(a, 16))
                       : "" + Float.intBitsToFloat(Integer.parseInt(a, 16))); } }"""
    words = [f"{bits:016x}" for bits in doubles] + [f"{bits:08x}" for bits in floats]
    kinds = [DOUBLE if len(word) > 8 else FLOAT for word in words]
    actual = [
        format_floating_point(*struct.unpack(f">{kind.code}", bytes.fromhex(word)), kind)
        for word, kind in zip(words, kinds, strict=True)
    ]
    assert actual == toolchain.java("-cp", toolchain.compile_source(source), "Numbers", *words).stdout.split()


def extract_hex_bytes(rows):
    return bytes.fromhex("".join(row[1].text for row in rows[1:]))


def test_hex_dump_shows_each_byte_once_and_in_order(classes):
    for file in classes.glob("*.class"):
        rows, error = format_hex_dump(file.read_bytes())
        assert (extract_hex_bytes(rows), error) == (file.read_bytes(), None)


@settings(max_examples=300, derandomize=True)
@given(st.randoms(use_true_random=True))
def test_malformed_file_is_reported_with_byte_offset(classes, generator):
    data = bytearray(generator.choice(sorted(classes.glob("*.class"))).read_bytes())
    for _ in range(generator.randint(1, 3)):
        data[generator.randrange(len(data))] = generator.choice([0, 1, 255, generator.randrange(256)])
    data = bytes(data[: generator.randrange(len(data))] if generator.random() < 0.1 else data)
    rows, error = format_hex_dump(data)
    assert data.startswith(extract_hex_bytes(rows))
    assert format_plain_text(rows).replace("\n", "").isprintable()
    if error:
        with pytest.raises(MalformedClassFileError, match=r", at byte \d+"):
            format_listing(data)
    else:
        assert format_plain_text(format_listing(data)[0]).replace("\n", "").isprintable()


def test_command_finds_classes_in_jar_image_and_file(jdk, classes, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.jar", "w") as jar:
        jar.write(classes / "Everything$Pair.class", "Everything$Pair.class")
    names = ["Everything.Pair", "java.sql.Date", classes / "Everything.class"]
    stdout, stderr, _ = process.hotplate("javap", "--jdk", jdk.home, "-cp", tmp_path / "*", "-v", *names)
    assert re.findall("^Classfile (.*)", stdout, re.MULTILINE) == [
        f"{tmp_path}/a.jar!/Everything$Pair.class",
        "jrt:/java.sql/java/sql/Date.class",
        str(names[2]),
    ], stderr
    assert r"ConstantValue: String \u001b[2J\u0000\u202e\ud800\n" in stdout


def test_command_error_names_file_and_cause(classes, tmp_path):
    (tmp_path / "Truncated.class").write_bytes((classes / "Everything.class").read_bytes()[:11])
    (tmp_path / "bad.jar").write_text("no zip")
    for arguments, message in {
        ("Truncated.class",): "Truncated.class is damaged: The file ends within constant #1, at byte 10",
        ("--hex", "bad.jar"): "bad.jar is damaged: The magic number is not 0xCAFEBABE",
        ("-cp", "bad.jar", "A"): "cannot read bad.jar",
        ("Missing.class",): "cannot read Missing.class: No such file",
        ("a.b.Missing",): "no class a.b.Missing",
    }.items():
        outcome = process.hotplate("javap", *arguments, cwd=tmp_path)
        assert (outcome.exit_code, outcome.stderr[: len(message) + 7]) == (1, f"Error: {message}")
