"""A malformed jar or module image is reported with a clear error message."""

import shutil
import struct
import zipfile

import pytest

from tests.support.classfile import ClassBuilder


@pytest.mark.parametrize("corruption", ["truncated", "corrupt entry"])
def test_malformed_jar_error_matches_java(toolchain, tmp_path, corruption):
    jar, builder = tmp_path / "app.jar", ClassBuilder("Main")
    builder.method("main", "([Ljava/lang/String;)V").return_()
    with zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Main.class", builder.to_bytes())
        archive.writestr("META-INF/MANIFEST.MF", "Main-Class: Main\n")
    data = jar.read_bytes()
    jar.write_bytes(data[:-30] if corruption == "truncated" else data[:40] + b"\xff" * 20 + data[60:])
    outcome = toolchain.assert_like_java("unicorn", "-jar", jar)
    assert outcome.stderr.startswith("Error: ")
    assert outcome.stderr == toolchain.java("-jar", jar).stderr


def build_image(content, *, compressed=False):
    """Return a module image whose only entry, with `content`, is java/lang/Class.class: the first class loaded."""
    strings, names = b"\0java.base\0java/lang\0Class\0class\0", (1, 11, 21, 27)
    attributes = enumerate((*names, 0, len(content) if compressed else 0, len(content)), 1)
    location = bytes(byte for kind, value in attributes for byte in (kind << 3, value)) + b"\0"
    header = struct.pack("<7IiI", 0xCAFEDADA, 0x10000, 0, 1, 1, len(location), len(strings), -1, 0)
    return header + location + strings + content


IMAGE_BY_MESSAGE = {
    "cannot be read": b"",
    "is not a module image": bytes(100),
    "is truncated": build_image(bytes(10))[:-1],
    "is compressed": build_image(bytes(10), compressed=True),
    "is damaged (Incompatible magic value": build_image(bytes(10)),
}


@pytest.mark.parametrize("message", IMAGE_BY_MESSAGE)
def test_malformed_jdk_image_error_names_cause(toolchain, jdk, tmp_path, message):
    shutil.copy(jdk.home / "release", tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "modules").write_bytes(IMAGE_BY_MESSAGE[message])
    outcome = toolchain.hotplate("unicorn", "--jdk", tmp_path, "Main")
    assert outcome.exit_code == 1
    assert outcome.stderr.startswith(f"Error: {tmp_path}/lib/modules {message}")
    assert outcome.stderr.count("\n") == 1
