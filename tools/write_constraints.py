"""Convert the output of `pip lock` to a constraints file of names and versions. `make lock` runs this."""

import argparse
import tomllib
from pathlib import Path

_HEADER = "# The versions that `make setup` installs. `make lock` regenerates this file.\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lock_file", type=Path)
    parser.add_argument("constraints_file", type=Path)
    arguments = parser.parse_args()
    packages = tomllib.loads(arguments.lock_file.read_text(encoding="utf-8"))["packages"]
    # Hotplate itself is the one package that is installed from a directory.
    pins = [
        f"{package['name']}=={package['version']}\n" for package in packages if "directory" not in package
    ]
    arguments.constraints_file.write_text(_HEADER + "".join(pins), encoding="utf-8")


if __name__ == "__main__":
    main()
