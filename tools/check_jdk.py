"""Check whether a JDK has the natives, fields and methods that Hotplate relies on.

The status is 1 if there is an error. A line that starts with `review` is a change that may be harmless.
"""

import argparse
import sys

from jvm.errors import LaunchError
from jvm.host.jdk.locate import Jdk, find_jdk, search_jdk
from jvm.jdk.releases import create_release
from tools.jdk_checks.library import read_library
from tools.jdk_checks.members import check_members
from tools.jdk_checks.natives import check_natives, list_unbound_natives


def find_reference(jdk: Jdk, requested: str | None) -> Jdk:
    """Return the JDK that `requested` names, or else the one of the release of `jdk` that Hotplate would use."""
    reference = (search_jdk(jdk.release) or jdk) if requested is None else find_jdk(requested)
    if reference.release != jdk.release:
        raise LaunchError(f"--reference is JDK {reference.version}; name an update of {jdk.release}")
    return reference


def check_jdk(jdk: Jdk, reference: Jdk) -> int:
    """Print the findings for `jdk` and a summary, and return the number of errors."""
    library = read_library(jdk)
    findings = list(check_natives(library))
    if reference.home == jdk.home:
        scope = "natives only, since it is its own reference (name another JDK with --reference)"
    else:
        findings += check_members(library, read_library(reference))
        scope = f"compared with {reference.version} in {reference.home}"
    for finding in sorted(findings, key=lambda finding: not finding.is_error):
        print(finding)
    error_count = sum(finding.is_error for finding in findings)
    print(f"JDK {jdk.version}, {scope}: errors {error_count}, to review {len(findings) - error_count}")
    return error_count


def main(args: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.check_jdk", description=__doc__)
    parser.add_argument("home", metavar="HOME", help="the JDK to check: a directory, or a release's number")
    parser.add_argument(
        "--reference",
        metavar="HOME",
        help="a JDK of the same release that is known to work (default: the one that Hotplate finds)",
    )
    parser.add_argument("--unbound", action="store_true", help="list all unbound natives, and check nothing")
    options = parser.parse_args(args)
    try:
        jdk = find_jdk(options.home)
        create_release(jdk.version)  # which declares the natives that only its release has
        if options.unbound:
            print(*list_unbound_natives(read_library(jdk)), sep="\n")
            return 0
        return 1 if check_jdk(jdk, find_reference(jdk, options.reference)) else 0
    except LaunchError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
