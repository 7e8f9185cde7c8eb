"""Sources are found in the layouts of Maven and Gradle."""

import zipfile
from contextlib import closing

import pytest

from jvm.debugger.source_files import SourceFiles

FILES = {
    "maven/pom.xml": "",
    "maven/app/pom.xml": "",
    "maven/app/target/classes/shop/Main.class": "class",
    "maven/app/src/main/java/shop/Main.java": "package shop; // app",
    "maven/app/src/test/java/shop/MainTest.java": "\ufeffpackage shop; // test\r\n",
    "maven/app/target/generated-sources/annotations/shop/Mapper.java": "package shop; // generated",
    "maven/another/src/main/java/shop/Main.java": "package shop; // another module",
    "maven/libs/core 中/src/main/java/core/Item.java": "/*\npackage old;\n*/\npackage core; // core",
    "gradle/settings.gradle.kts": "",
    "gradle/app/build.gradle.kts": "",
    "gradle/app/src/main/kotlin/a/Util.kt": "package com.other // other package",
    "gradle/app/src/main/kotlin/b/Util.kt": '@file:JvmName("Util")\npackage com.`in`.shop // kotlin',
    "gradle/app/src/main/kotlin/Top.kt": "fun main() {} // default package",
}


@pytest.mark.parametrize(
    ("root", "class_name", "file_name", "comment"),
    [
        ("maven/app/target/classes", "shop/Main", "Main.java", "app"),
        ("maven/app/target/test-classes", "shop/MainTest", "MainTest.java", "test"),
        ("maven/app/target/app-1.0.jar", "shop/Mapper", "Mapper.java", "generated"),
        ("maven/app/target/classes", "core/Item", "Item.java", "core"),
        ("maven/app/target/classes", "wrong/Item", "Item.java", ""),
        ("gradle/app/build/classes/kotlin/main", "com/in/shop/Util", "Util.kt", "kotlin"),
        ("gradle/app/build/libs/app.jar", "TopKt", "Top.kt", "default package"),
        ("lib-1.0.jar", "lib/Lib", "Lib.java", "sources jar"),
    ],
)
def test_source_is_found_from_the_class_path(tmp_path, root, class_name, file_name, comment):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    with zipfile.ZipFile(tmp_path / "lib-1.0-sources.jar", "w") as archive:
        archive.writestr("lib/Lib.java", "package lib; // sources jar")
    with closing(SourceFiles([tmp_path / root], tmp_path)) as sources:
        assert sources.read_source(class_name, file_name).decode().rpartition("// ")[2].strip() == comment
