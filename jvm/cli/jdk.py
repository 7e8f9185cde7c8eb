"""`hotplate jdk`: show or fetch the JDK whose class library we run on, or run its compiler."""

lazy import subprocess

from jvm.cli.arguments import ArgumentParser
from jvm.host.jdk.locate import find_jdk
from jvm.host.jdk.versions import PREFERRED_RELEASE, RELEASES
lazy from jvm.cli.jdk_tools import build_javac_command
lazy from jvm.host.jdk.install import install_jdk


def main(args: list[str]) -> int:
    """`install` and `path` print only the JDK's home on stdout, so that scripts can use it. Raises LaunchError."""
    if args[:1] == ["javac"]:  # every later argument is javac's
        return subprocess.run([*build_javac_command(find_jdk()), *args[1:]]).returncode
    parser = ArgumentParser(prog="hotplate jdk", description="Show or fetch the JDK that Hotplate runs on.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{install,path,javac}")
    install = commands.add_parser(
        "install", help="fetch a checked update of OpenJDK into your data directory"
    )
    install.add_argument(
        "release",
        nargs="?",
        type=int,
        choices=RELEASES,
        default=PREFERRED_RELEASE,
        help="default: %(default)s",
    )
    path = commands.add_parser("path", help="print the home of the JDK that `hotplate run` would use")
    path.add_argument("--jdk", metavar="HOME|RELEASE", help="check this JDK, or search for this release")
    commands.add_parser("javac", help="run the javac of that release: this machine's, or else on Hotplate")
    options = parser.parse_args(args)

    if options.command == "install":
        print(install_jdk(release=options.release).home)
    else:
        print(find_jdk(options.jdk).home)
    return 0
