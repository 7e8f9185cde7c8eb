"""The command line of `java`, which `hotplate run` takes too."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from asm.cpu import CPU_NAMES
from jvm.cli.class_path import check_jar, expand_wildcards, locate_class_file
from jvm.cli.ergonomics import apply_ergonomics
from jvm.cli.options_builder import OptionsBuilder
from jvm.cli.vm_flags import MODULE_OPTIONS, parse_vm_option
from jvm.errors import LaunchError, UnrecognizedOptionError
from jvm.options import MODELS, LaunchMode, Program, Report, VmOptions
lazy from jvm.cli.argument_files import read_argument_file, split_variable
lazy from jvm.cli.header_flags import apply_header_flags
lazy from jvm.cli.log_options import LOG_USAGE

USAGE = """\
usage: hotplate run [options] MAIN-CLASS|FILE.class|FILE.java [arguments]
       hotplate run [options] -jar FILE.jar [arguments]
       hotplate run [options] -m MODULE[/MAIN-CLASS] [arguments]

  --cpu unicorn|host   the emulated CPU (the default), or the real one
  --model 17|25        the release of HotSpot whose structures are modelled; 17 is the default
  --jdk HOME|25|21     the JDK whose class library to use
  --template FILE.py   replace or add templates; can be repeated
  --jvmti              generate the field templates with JVMTI's hooks
  --schedule-seed N    switch threads often, in a repeatable order that N selects
  -cp PATH             where to find classes: directories, jars and DIRECTORY/*
  -p PATH              where to find modules; --add-modules, --add-opens and their kin work too
  @FILE                read arguments from a file
  -version             print the versions of the JDK and of Hotplate's VM
  --enable-preview     allow the JDK's preview features
  -Dname=value         set a system property
  -ea, -da, -esa       enable or disable assertions; -esa is for the JDK's own
  -Xmx, -Xms, -Xmn     the largest heap, the initial one, and the young generation: -Xmx64m
  -Xss                 each thread's stack
  -Xint                interpret everything
  -Xverify:all|none    verify the JDK's classes too, or none at all
  -verbose:class       print each class as it is loaded
  -verbose:gc          print each collection
  -Xlog:class+init     print each class as it is verified and initialised
  -Xlog:gc*,gc+age=trace     print each collection's spaces and ages; see -Xlog:help
  -XX:+PrintFlagsFinal       list the -XX flags that Hotplate implements
  -XX:+TraceBytecodes        print each bytecode; -XX:TraceBytecodesAt=N starts at the Nth
  -XX:+CountBytecodes        count them; so do +PrintBytecodeHistogram and +PrintBytecodePairHistogram
  -XX:+PrintRewrites         print what the Rewriter changes
  -XX:+PrintFieldLayout      print where each class's fields go
  -XX:-UseTLAB               allocate every object through the runtime
  -XX:StressGC=N             collect and verify the heap at every Nth chance
  -XX:+PrintInterpreter      list the generated code first
  -XX:-RewriteBytecodes      keep templates from patching in fast forms
  -XX:-RewriteFrequentPairs  keep them from fusing pairs"""

_HELP_OPTIONS = ("-h", "-help", "--help", "-?", "-X", "--help-extra", "-Xlog:help")
_LONG_NAMES = {"-p": "--module-path", "-m": "--module", "-d": "--describe-module"}

# These select the program or end the run, so JDK_JAVA_OPTIONS may not contain them.
_COMMAND_LINE_ONLY_OPTIONS = (*_HELP_OPTIONS, "-jar", "--module", "-version", "--version", "--dry-run")


@dataclass
class CommandLine:
    """A parsed command line. `program` is None if it names none, or asks for help."""

    options: VmOptions = field(default_factory=VmOptions)
    program: Program | None = None
    is_help_requested: bool = False
    help_text: str = USAGE
    command_values: dict[str, list[str]] = field(default_factory=dict)  # by option of the command, its values
    ordered_command_values: list[tuple[str, str]] = field(default_factory=list)


def parse_command_line(args: list[str], command_options: dict[str, str | None] | None = None) -> CommandLine:
    """Parse `args` and the option variables in the order of `java`, where a later option overrides an earlier one.

    `command_options` maps each option of the command itself to a description of its value, or to None if it takes
    none. Raises LaunchError.
    """
    parser = _CommandLineParser(command_options or {})
    launcher_options = _read_option_variable(
        "JDK_JAVA_OPTIONS", "NOTE: "
    )  # reported first, but applied second
    for option in _read_option_variable("JAVA_TOOL_OPTIONS"):
        parser.add_vm_option(option)
    parser.read_variable("JDK_JAVA_OPTIONS", launcher_options)
    words = parser.read_options(args)
    if parser.command_line.is_help_requested:
        return parser.command_line
    for option in _read_option_variable("_JAVA_OPTIONS"):
        parser.add_vm_option(option)
    return parser.create_command_line(words)


def _read_option_variable(variable: str, prefix: str = "") -> list[str]:
    """Return the options in the environment `variable`, and report them on stderr after `prefix` as `java` does."""
    if variable not in os.environ:
        return []
    with suppress(OSError):  # standard error may be closed or full
        os.write(2, os.fsencode(f"{prefix}Picked up {variable}: {os.environ[variable]}\n"))
    return split_variable(variable)


def _format_warning(ignored_options: dict[str, list[str]]) -> str:
    """Return the one line of warning about `ignored_options`, which are grouped by reason."""
    groups = (
        " ".join(options) + (f" ({reason})" if reason else "") for reason, options in ignored_options.items()
    )
    return f"ignoring {', '.join(groups)}"


class _CommandLineParser:
    def __init__(self, command_options: dict[str, str | None]) -> None:
        self._command_options = command_options
        self.command_line = CommandLine()
        self._builder = OptionsBuilder()
        self._mode = LaunchMode.CLASS
        self._source_version: str | None = None
        self._unrecognized_errors: list[UnrecognizedOptionError] = []
        self._variable_name: str | None = None  # the environment variable that is being read
        self._expands_files = True
        self._pending_words: deque[str] = deque()
        self._expanded_words: deque[str] = deque()  # from an @file: read first, and not expanded again

    def read_variable(self, name: str, words: list[str]) -> None:
        self._variable_name = name
        if self.read_options(words):
            raise LaunchError(f"Cannot specify main class in environment variable {name}")
        self._variable_name = None

    def read_options(self, args: Iterable[str]) -> list[str]:
        """Apply the options in `args`, and return the words that follow them: the program and its arguments."""
        self._pending_words = deque(args)
        while (word := self._read_word()) is not None:
            if self._mode is LaunchMode.MODULE or not word.startswith("-"):
                return [word, *self._expanded_words, *self._pending_words]
            self._read_option(word)
            if self.command_line.is_help_requested:
                break
        return []

    def _read_word(self) -> str | None:
        """Return the next word, expanding @files, or None at the end."""
        while not self._expanded_words:
            if not self._pending_words:
                return None
            word = self._pending_words.popleft()
            if not (self._expands_files and word.startswith("@") and word != "@"):
                return word
            if word.startswith("@@"):
                return word[1:]
            self._expanded_words.extend(read_argument_file(word[1:]))
        return self._expanded_words.popleft()

    def _read_option(self, word: str) -> None:
        builder = self._builder
        name, equals, attached_value = word.partition("=") if word.startswith("--") else (word, "", "")
        name = _LONG_NAMES.get(name, name)
        if self._variable_name and name in _COMMAND_LINE_ONLY_OPTIONS:
            raise LaunchError(f"Option {word} is not allowed in environment variable {self._variable_name}")

        def read_value(description: str, *, may_be_empty: bool = False) -> str:
            text = attached_value if equals else self._read_word()
            if text is None or not (text or may_be_empty) or (text.startswith("-") and not equals):
                raise LaunchError(f"{word} requires {description}")
            return text

        match name:
            case _ if name in _HELP_OPTIONS:
                self.command_line.is_help_requested = True
                self.command_line.help_text = LOG_USAGE if name == "-Xlog:help" else USAGE
            case _ if name in self._command_options:
                description = self._command_options[name]
                text = read_value(description) if description else ""
                self.command_line.command_values.setdefault(name, []).append(text)
                self.command_line.ordered_command_values.append((name, text))
            case "--cpu":
                cpu = builder.scalars["cpu"] = read_value(" or ".join(CPU_NAMES))
                if cpu not in CPU_NAMES:
                    raise LaunchError(f"unknown CPU {cpu!r}; use {' or '.join(CPU_NAMES)}")
            case "--model":
                model_names = [str(model) for model in MODELS]
                if (model := read_value(" or ".join(model_names))) not in model_names:
                    raise LaunchError(f"unknown model {model!r}; use {' or '.join(model_names)}")
                builder.scalars["model"] = int(model)
            case "--template":
                builder.template_files.append(read_value("a Python file"))
            case "--jvmti" if not equals:
                builder.scalars["jvmti"] = True
            case "--schedule-seed":
                seed = read_value("a number of at most 18 digits")
                if not (seed.isascii() and seed.isdecimal()) or len(seed) > 18:
                    raise LaunchError(f"{name} requires a number of at most 18 digits, not {seed!r}")
                builder.scalars["schedule_seed"] = int(seed)
            case "--jdk":
                builder.scalars["jdk"] = read_value("a JDK's directory or release")
            case "-cp" | "-classpath" | "--class-path":
                builder.properties["java.class.path"] = read_value(
                    "class path specification", may_be_empty=True
                )
            case "-jar":
                self._mode = LaunchMode.JAR
            case "--module":
                self._expanded_words.appendleft(read_value("module name"))
                self._mode = LaunchMode.MODULE
            case "--source":
                self._source_version = read_value("source version")
            case "--disable-@files":
                self._expands_files = False
            case "--dry-run":
                builder.scalars["dry_run"] = True
            case "--validate-modules":
                builder.properties["jdk.module.validation"] = "true"
                builder.reports.append(Report(name))
            case "--describe-module":
                builder.reports.append(Report(name, read_value("module name")))
            case "-fullversion" | "--full-version" | "-Xinternalversion":
                builder.reports.append(Report(name))
            case "-version" | "--version" | "-showversion" | "--show-version" | "--list-modules":
                builder.reports.append(Report(name))
            case _ if name.partition(":")[0] == "-XshowSettings":
                builder.reports.insert(0, Report("-XshowSettings", name))
            case _ if name in MODULE_OPTIONS:
                description = (
                    "module path specification" if name.endswith("path") else "modules to be specified"
                )
                self.add_vm_option(f"{name}={read_value(description)}")
            case _:
                self.add_vm_option(word)

    def add_vm_option(self, option: str) -> None:
        """Apply the VM option `option`, or the options in the file that it names."""
        name, equals, path = option.partition("=")
        if equals and name in ("-XX:VMOptionsFile", "-XX:Flags"):
            for word in read_argument_file(path):
                self._add_single_vm_option(f"-XX:{word}" if name == "-XX:Flags" else word)
        else:
            self._add_single_vm_option(option)

    def _add_single_vm_option(self, option: str) -> None:
        try:
            parse_vm_option(option, self._builder)
        except UnrecognizedOptionError as error:  # -XX:+IgnoreUnrecognizedVMOptions may follow
            self._unrecognized_errors.append(error)
        self._builder.jvm_arguments.append(option)

    def create_command_line(self, words: list[str]) -> CommandLine:
        """Return the command line, given the `words` that follow the options."""
        builder = self._builder
        if self._unrecognized_errors and not builder.scalars.get("ignore_unrecognized_options"):
            raise self._unrecognized_errors[0]
        warnings = apply_header_flags(builder) if builder.explicit_flags else []
        if builder.ignored_options:
            warnings.append(_format_warning(builder.ignored_options))
        for warning in warnings if builder.scalars.get("print_warnings", True) else ():
            print(f"Hotplate warning: {warning}", file=sys.stderr)

        default = "" if self._mode is LaunchMode.MODULE else "."
        class_path = builder.properties.get("java.class.path", os.environ.get("CLASSPATH", default))
        builder.properties["java.class.path"] = expand_wildcards(class_path)
        program = None
        if any(report.is_final for report in builder.reports):
            program = Program("", mode=LaunchMode.NONE)
        elif words:
            program = self._create_program(words[0], tuple(words[1:]))
        elif self._mode is LaunchMode.JAR:
            raise LaunchError("-jar requires jar file specification")
        if "schedule_seed" in builder.scalars:  # compiled code does not dispatch, so it would count no steps
            builder.scalars |= {"use_compiler": False, "compile_everything": False}
        options = apply_ergonomics(builder.build())
        self.command_line.options, self.command_line.program = options, program
        return self.command_line

    def _create_program(self, name: str, arguments: tuple[str, ...]) -> Program:
        """Return the program `name`, and set the class path or source version that its launch mode implies."""
        properties = self._builder.properties
        if self._source_version:
            if self._mode is not LaunchMode.CLASS:
                raise LaunchError("--source is for a source file, and cannot go with -jar or --module")
            properties["jdk.internal.javac.source"] = self._source_version
            return Program(name, arguments, LaunchMode.SOURCE)
        if self._mode is LaunchMode.JAR:
            check_jar(name)
            properties["java.class.path"] = name
        elif self._mode is LaunchMode.CLASS and name.endswith(".class"):
            if os.path.isfile(name):
                name, properties["java.class.path"] = locate_class_file(name, properties["java.class.path"])
            else:
                name = name.removesuffix(".class")
        return Program(name, arguments, self._mode)
