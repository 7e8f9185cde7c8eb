"""Import the packages `asm`, `templates` and `jvm` from this installation, whatever is ahead of it on sys.path.

A script's directory comes first there, and may contain a templates.py or an asm.py. A process has only one
module of each name, and the start-up archive refers to classes by module name, so ours take these three.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

_INSTALL_DIRECTORY = Path(__file__).parent.parent


def _import_package(name: str) -> None:
    spec = PathFinder.find_spec(name, [str(_INSTALL_DIRECTORY)])
    if not spec or not spec.loader or not spec.origin:
        raise ModuleNotFoundError(f"Hotplate's package {name!r} is not in {_INSTALL_DIRECTORY}", name=name)
    imported_file = getattr(sys.modules.get(name), "__file__", None)
    if imported_file and Path(imported_file).resolve() == Path(spec.origin).resolve():
        return

    # If the user's module has been imported, the references to it stay valid.
    for module_name in [each for each in sys.modules if each.partition(".")[0] == name]:
        del sys.modules[module_name]
    package = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(package)

    def report_missing_attribute(attribute: str) -> object:
        raise AttributeError(
            f"module {name!r} has no attribute {attribute!r}; it is Hotplate's package. "
            f"If you have a module named {name!r}, rename it or import it before hotplate"
        )

    vars(package)["__getattr__"] = report_missing_attribute


for _name in ("asm", "templates", "jvm"):
    _import_package(_name)
