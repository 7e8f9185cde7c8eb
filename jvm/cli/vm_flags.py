"""The options that `java` passes to the VM: -D, -X, -XX and those of the module system."""

from __future__ import annotations

import re

from jvm.cli.options_builder import OptionsBuilder
from jvm.errors import LaunchError, UnrecognizedOptionError
lazy from jvm.cli.log_options import UNAVAILABLE_LOG_REASON, parse_log_option
lazy from jvm.cli.xx_flags import parse_flag, set_flag

# The library reads these as properties. One that ends in a dot is numbered, so that its option can be repeated.
MODULE_OPTIONS = {
    "--module-path": "jdk.module.path",
    "--upgrade-module-path": "jdk.module.upgrade.path",
    "--limit-modules": "jdk.module.limitmods",
    "--add-modules": "jdk.module.addmods.",
    "--add-reads": "jdk.module.addreads.",
    "--add-exports": "jdk.module.addexports.",
    "--add-opens": "jdk.module.addopens.",
    "--patch-module": "jdk.module.patch.",
    "--enable-native-access": "jdk.module.enable.native.access.",
}

# By option, its canonical form.
_SYNONYMS = {
    "-noverify": "-Xverify:none",
    "-verify": "-Xverify:all",
    "-verifyremote": "-Xverify:remote",
    "-Xverify": "-Xverify:all",
    "-Xfuture": "-Xverify:all",
    "-verbose": "-Xlog:class+load,class+unload",
    "-verbose:class": "-Xlog:class+load,class+unload",
    "-verbose:gc": "-Xlog:gc",
    "-verbose:module": "-Xlog:module+load",
    "-Xnoclassgc": "-XX:-ClassUnloading",
    "-Xrs": "-XX:+ReduceSignalUsage",
    "-XX:TieredStopAtLevel=0": "-XX:-UseCompiler",
    "-XX:CompileThresholdScaling=0": "-XX:-UseCompiler",
    "-XX:CompileThresholdScaling=0.0": "-XX:-UseCompiler",
    "-Xdiag": "-Dsun.java.launcher.diag=true",
    "--show-module-resolution": "-Djdk.module.showModuleResolution=true",
}
# By the name before `=`, the canonical prefix for the value.
_PREFIX_SYNONYMS = {
    "--illegal-native-access": "-Djdk.module.illegal.native.access=",
    "--sun-misc-unsafe-memory-access": "-Dsun.misc.unsafe.memory.access=",
}

# By option, the fields of VmOptions that it sets.
_FIELDS_BY_OPTION: dict[str, dict[str, object]] = {
    "--enable-preview": {"enable_preview": True},
    "--finalization=enabled": {"finalization": True},
    "--finalization=disabled": {"finalization": False},
    "-Xint": {"use_compiler": False, "compile_everything": False},
    "-Xmixed": {"use_compiler": True, "compile_everything": False},
    "-Xcomp": {"use_compiler": True, "compile_everything": True},
    **{f"-Xverify:{mode}": {"verify": mode} for mode in ("all", "remote", "none")},
    **{f"-Xshare:{mode}": {"share": mode} for mode in ("auto", "on", "off", "dump")},
}
# By prefix, the -XX flag that it sets, in bytes.
_SIZE_FLAGS = {"-Xmx": "MaxHeapSize", "-Xms": "InitialHeapSize", "-Xmn": "NewSize", "-Xss": "ThreadStackSize"}
# By prefix, why it is refused.
_REFUSAL_REASONS = {
    ("-javaagent:", "-agentlib:", "-agentpath:", "-Xrun"): "Hotplate has no agents",
    ("-Xbootclasspath",): "the JDK's classes cannot be replaced; -Xbootclasspath/a:PATH adds others",
}
# By pattern, why it is ignored. Tuning needs no reason.
_IGNORED_OPTIONS = {
    r"-(server|client|-illegal-access=.*|Xbatch|Xdebug|Xcheck:jni)": "",
    r"-verbose:jni": "Hotplate has no JNI",
    r"-splash:.*": "Hotplate has no AWT",
}
_ASSERTION_OPTION = r"-(?:(e|d)a|(en|dis)ableassertions)(?::(.*))?"


def parse_vm_option(option: str, builder: OptionsBuilder) -> None:
    """Apply `option` to `builder`. Raises LaunchError."""
    name, equals, value = option.partition("=")
    option = (
        _PREFIX_SYNONYMS[name] + value
        if equals and name in _PREFIX_SYNONYMS
        else _SYNONYMS.get(option, option)
    )
    name, _, value = option.partition("=")
    if option.startswith("-D"):
        builder.properties[name[2:]] = value
    elif name in MODULE_OPTIONS and value:
        if (key := MODULE_OPTIONS[name]).endswith("."):
            builder.add_numbered_property(key, value)
        else:
            builder.properties[key] = value
    elif option in _FIELDS_BY_OPTION:
        builder.scalars.update(_FIELDS_BY_OPTION[option])
    elif option[:4] in _SIZE_FLAGS:
        set_flag(_SIZE_FLAGS[option[:4]], option[4:], option, builder, unit=1)
    elif name == "-XX:CompileCommand" and value.startswith("print,"):
        builder.print_compiled.append(value.removeprefix("print,").replace("::", ".").replace("/", "."))
    elif option.startswith("-XX:"):
        parse_flag(option, builder)
    elif option.partition(":")[0] == "-Xlog":
        for selection in parse_log_option(option, builder.log_outputs):
            builder.ignore_option(f"-Xlog:{selection}", UNAVAILABLE_LOG_REASON)
    elif option.startswith("-Xbootclasspath/a:"):
        builder.boot_class_path += filter(None, option.split(":")[1:])
    elif option.startswith("-Xloggc:"):
        builder.scalars["gc_log_file"] = option.partition(":")[2]
    elif option in ("-esa", "-enablesystemassertions", "-dsa", "-disablesystemassertions"):
        builder.system_assertion_default = option[1] == "e"
    elif match := re.fullmatch(_ASSERTION_OPTION, option):
        builder.add_assertion_rule(match[3] or "", is_enabled=(match[1] or match[2]).startswith("e"))
    elif name == "--finalization":
        raise LaunchError(f"Invalid finalization value '{value}', must be 'disabled' or 'enabled'.")
    elif pattern := next((pattern for pattern in _IGNORED_OPTIONS if re.fullmatch(pattern, option)), None):
        builder.ignore_option(option, _IGNORED_OPTIONS[pattern])
    else:
        for prefixes, reason in _REFUSAL_REASONS.items():
            if option.startswith(prefixes):
                raise UnrecognizedOptionError(f"{option} is not supported: {reason}")
        raise UnrecognizedOptionError(f"Unrecognized option: {option}; see `hotplate run --help`")
