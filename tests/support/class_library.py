"""Module images and class files that stand in for updates of the JDK that are not installed."""

import struct
from contextlib import closing
from itertools import count

from jvm.classfile.parser import ClassFile
from jvm.host.jdk.image import ModuleImage
from templates.bytecodes import Op
from templates.layouts.metadata import Access, Tag

_HEADER = struct.Struct("<7I")
_MAGIC, _VERSION, _HASH_MULTIPLIER = 0xCAFEDADA, 0x10000, 0x0100_0193


def _hash_name(name):
    result = _HASH_MULTIPLIER
    for byte in name.encode():
        result = (result * _HASH_MULTIPLIER ^ byte) & 0x7FFF_FFFF
    return result


def _get_entry_name(class_name):
    return f"/java.base/{class_name}.class"


def _append_class(class_name, data, locations, strings, contents, *, compressed=False):
    """Append a class of java.base to the three sections of an image, and return the offset of its location."""
    values = []
    for text in ("java.base", *class_name.rsplit("/", 1), "class"):
        values.append(len(strings))
        strings += text.encode() + b"\0"
    values += len(contents), len(data) if compressed else 0, len(data)
    contents += data
    offset = len(locations)
    for kind, value in enumerate(values, 1):
        locations += bytes([kind << 3 | 3]) + value.to_bytes(4)
    locations += bytes(2)  # with the terminator, a multiple of 4 bytes
    return offset


def build_image(classes, *, compressed=False):
    """Return a module image whose java.base has `classes`, the contents of class files by class name."""
    hashes = [_hash_name(_get_entry_name(name)) for name in classes]
    length = next(size for size in count(len(hashes)) if len({h % size for h in hashes}) == len(hashes))
    locations, strings, contents = bytearray(), bytearray(b"\0"), bytearray()
    redirects, offsets = [0] * length, [0] * length
    for name_hash, (name, data) in zip(hashes, classes.items(), strict=True):
        index = name_hash % length
        redirects[index] = -1 - index
        offsets[index] = _append_class(name, data, locations, strings, contents, compressed=compressed)
    header = _HEADER.pack(_MAGIC, _VERSION, 0, len(classes), length, len(locations), len(strings))
    return header + struct.pack(f"<{length}i{length}I", *redirects, *offsets) + locations + strings + contents


def read_class(jdk, class_name):
    with closing(ModuleImage(jdk.modules)) as image:
        return image.read(_get_entry_name(class_name))


def create_patched_jdk(jdk, home, version, classes):
    """Fill `home` with a copy of `jdk` that claims `version`, and in which `classes` replace those of java.base."""
    (home / "lib").mkdir(parents=True)
    for path in (jdk.home / "conf", *(jdk.home / "lib").iterdir()):
        if path != jdk.modules:
            (home / path.relative_to(jdk.home)).symlink_to(path)
    (home / "release").write_text(f'JAVA_VERSION="{version}"\n')

    with jdk.modules.open("rb") as file:
        *fields, length, locations_size, strings_size = _HEADER.unpack(file.read(_HEADER.size))
        sizes = 4 * length, 4 * length, locations_size, strings_size, -1
        redirects, offsets, locations, strings, contents = (bytearray(file.read(size)) for size in sizes)
    with closing(ModuleImage(jdk.modules)) as image:
        entry_names = image.list_names()
    for name, data in classes.items():
        offset = _append_class(name, data, locations, strings, contents)
        struct.pack_into("<I", offsets, 4 * entry_names.index(_get_entry_name(name)), offset)
    header = _HEADER.pack(*fields, length, len(locations), len(strings))
    with (home / "lib/modules").open("wb") as file:
        file.writelines((header, redirects, offsets, locations, strings, contents))
    return home


def _append_constants(data, *constants):
    """Return the class file `data` with the encoded `constants` added to its pool, and the first one's index."""
    pool = ClassFile(data).constants
    index = int.from_bytes(data[8:10])
    pool_count = (index + len(constants)).to_bytes(2)
    return data[:8] + pool_count + data[10 : pool.end] + b"".join(constants) + data[pool.end :], index


def _encode_utf8(text):
    return struct.pack(">BH", Tag.UTF8, len(text)) + text.encode()


def add_native(data, name, descriptor, flags=Access.PUBLIC):
    """Return the class file `data` with one more native method, unless it declares that method already."""
    if any((method.name, method.descriptor) == (name, descriptor) for method in ClassFile(data).methods):
        return data
    data, index = _append_constants(data, _encode_utf8(name), _encode_utf8(descriptor))
    file = ClassFile(data)
    start, end = file.methods[0].position, file.attributes_position
    method = struct.pack(">4H", flags | Access.NATIVE, index, index + 1, 0)
    return data[: start - 2] + (len(file.methods) + 1).to_bytes(2) + data[start:end] + method + data[end:]


def delegate_getter(data, getter_name, native_name):
    """Return the class file `data` with the getter `getter_name` calling a new native instead of reading a field."""
    descriptor = next(method.descriptor for method in ClassFile(data).methods if method.name == getter_name)
    data = add_native(data, native_name, descriptor, Access.PRIVATE)
    data, index = _append_constants(data, _encode_utf8(native_name), _encode_utf8(descriptor))
    name_and_type = struct.pack(">BHH", Tag.NAME_AND_TYPE, index, index + 1)
    method_reference = struct.pack(">BHH", Tag.METHODREF, ClassFile(data).this_class, index + 2)
    data, _ = _append_constants(data, name_and_type, method_reference)
    file = ClassFile(data)
    getter = next(method for method in file.methods if method.name == getter_name)
    start = data.index(file.get_code(getter).bytecodes, getter.position)
    return data[: start + 1] + struct.pack(">BH", Op.INVOKEVIRTUAL, index + 3) + data[start + 4 :]
