"""`hotplate cache`: show or clear the files in the cache directory."""

from asm.memory import M
from jvm.cli.arguments import ArgumentParser
from jvm.errors import LaunchError
from jvm.host import cache

_KINDS = {
    "Start-up archives": cache.ARCHIVE_FILES,
    "Application caches": cache.APPLICATION_FILES,
    "Source compiler": cache.SOURCE_COMPILER_FILES,
}


def main(args: list[str]) -> int:
    """Raises LaunchError."""
    parser = ArgumentParser(
        prog="hotplate cache",
        description="Show or clear your files in the cache directory. Hotplate rebuilds those that it needs.",
    )
    parser.add_argument(
        "action", nargs="?", choices=("show", "clear"), default="show", help="default: %(default)s"
    )
    action = parser.parse_args(args).action
    try:
        directory = cache.find_cache_directory()
        files_by_kind = {
            kind: {path: status.st_size for path, status in cache.list_own_files(directory, pattern)}
            for kind, pattern in _KINDS.items()
        }
        if action == "clear":
            sizes = {path: size for files in files_by_kind.values() for path, size in files.items()}
            for path in sizes:
                path.unlink(missing_ok=True)
            print(f"Removed {sum(sizes.values()) / M:.1f} MB from {directory}")
            return 0
    except OSError as error:
        raise LaunchError(f"cannot {action} {error.filename}: {error.strerror}") from None
    print(directory)
    for kind, files in files_by_kind.items():
        file_count = sum(path.suffix != ".lock" for path in files)
        print(
            f"  {kind:20}{file_count:4} {'file ' if file_count == 1 else 'files'}{sum(files.values()) / M:8.1f} MB"
        )
    return 0
