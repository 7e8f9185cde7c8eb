"""The application cache's file: validation and eviction."""

import os
import random

import pytest

from jvm.archive import application_cache
from jvm.archive.application_cache import MAX_UNUSED_WRITES, ApplicationCache, ApplicationFile
from jvm.classfile.memo import MemoizedClassFile, encode_structure
from jvm.classfile.parser import ClassFile
from jvm.cli.java_options import parse_command_line
from jvm.cli.sharing import can_use_application_cache
from jvm.host.jdk.image import ModuleImage
from jvm.optimizations import Tool
from jvm.options import VmOptions


@pytest.fixture
def create_file(jdk, tmp_path, monkeypatch):
    monkeypatch.setenv("HOTPLATE_CACHE_DIR", str(tmp_path / "cache"))
    return lambda name="Main", **options: ApplicationFile(jdk, VmOptions(**options), name)


def test_damaged_or_truncated_file_has_no_entries(create_file):
    file, generator = create_file(), random.Random(1)
    file.update_entries({b"digest": b"memo" * 20})
    assert file.read_entries() == {b"digest": (0, b"memo" * 20)}
    assert file.path.parent.stat().st_mode & 0o777 == 0o700
    original = file.path.read_bytes()
    for index in range(len(original)):
        damaged = bytearray(original)
        damaged[index] ^= 1 << generator.randrange(8)
        for data in damaged, original[:index]:
            file.path.write_bytes(data)
            assert file.read_entries() == {}


def test_stale_or_shared_file_has_no_entries(create_file, monkeypatch):
    file = create_file()
    file.update_entries({b"digest": b"memo"})
    assert create_file(model=25).read_entries() == create_file(rewrite_bytecodes=False).read_entries() == {}
    file.path.chmod(0o620)
    assert create_file().read_entries() == {}
    file.path.chmod(0o600)
    assert create_file().read_entries()
    monkeypatch.setattr(application_cache, "list_source_stamps", list)
    assert create_file().read_entries() == {}


def test_unused_entries_are_evicted_by_age_and_size(create_file, monkeypatch):
    file = create_file()
    for index in range(MAX_UNUSED_WRITES + 5):
        file.update_entries({b"common": b"", bytes([index]): bytes(1000)})
    assert file.read_entries().keys() == {
        b"common",
        *(bytes([5 + index]) for index in range(MAX_UNUSED_WRITES)),
    }
    monkeypatch.setattr(application_cache, "MAX_FILE_SIZE", 2500)
    for digest in b"first", b"second", b"third":
        file.update_entries({digest: bytes(1000)})
    assert file.read_entries().keys() == {b"second", b"third"}


def test_least_recently_used_file_is_evicted(create_file, monkeypatch):
    monkeypatch.setattr(application_cache, "MAX_TOTAL_SIZE", 2500)
    first, second, third = map(create_file, "ABC")
    for file in first, second:
        file.update_entries({b"digest": bytes(1000)})
        os.utime(file.path, (0, file.path.stat().st_mtime - 100))
    first.mark_used()
    third.update_entries({b"digest": bytes(1000)})
    assert [file.path.exists() for file in (first, second, third)] == [True, False, True]


def test_run_saves_nothing_while_another_process_writes(jdk, create_file):
    cache = ApplicationCache(jdk, VmOptions(), "Main")
    cache.find_memo(bytes(20_000), False, False).store(1, b"image")
    with create_file().hold_lock(wait=False):
        cache.save()
    assert create_file().read_entries() == {}
    cache.save()
    next_cache = ApplicationCache(jdk, VmOptions(), "Main")
    assert next_cache.find_memo(bytes(20_000), False, False).results == {1: b"image"}
    assert next_cache.find_memo(bytes(20_000), False, True).results == {}


def test_memoized_class_file_has_every_attribute_of_a_parsed_one(jdk):
    image = ModuleImage(jdk.modules)
    data = image.read("/java.base/java/lang/Long.class")
    image.close()
    parsed = ClassFile(data)
    memoized = MemoizedClassFile(data, None, encode_structure(parsed))
    assert memoized.attributes.spans == parsed.attributes.spans
    assert vars(memoized) | {"constants": 0, "attributes": 0} == vars(parsed) | {
        "constants": 0,
        "attributes": 0,
    }
    assert vars(memoized.constants) | {"_symbols": 0} == vars(parsed.constants) | {"_symbols": 0}


@pytest.mark.parametrize(
    ("arguments", "tools", "expected"),
    [
        ("-verbose:class --model 25", (), True),
        ("-XX:-UseApplicationCache", (), False),
        ("-Xshare:off", (), False),
        ("--template iadd.py", (), False),
        ("", (Tool.EVENT_LISTENER,), False),
    ],
)
def test_options_and_tools_that_disable_the_cache(arguments, tools, expected):
    assert can_use_application_cache(parse_command_line(arguments.split()).options, tools) is expected
