"""Installation of conda-forge's OpenJDK in the user's data directory."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InstallerError, IoError
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from jvm.errors import LaunchError
from jvm.host.jdk.image import UnusableImage
from jvm.host.jdk.locate import Jdk, UnusableJdk, get_install_directory, read_jdk
from jvm.host.jdk.versions import NEWEST_CHECKED_UPDATES, PREFERRED_RELEASE, is_checked_update

CHANNEL = "conda-forge"

_MANUAL_REMEDY = "install a JDK yourself and set HOTPLATE_JDK"


def install_jdk(channel: str = CHANNEL, release: int = PREFERRED_RELEASE) -> Jdk:
    """Install the newest checked update of `release` from `channel` unless one is installed, and return the Jdk.

    Raise LaunchError on failure. An interrupted installation leaves no files behind.
    """
    target = get_install_directory(release)
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    if jdk := _find_installed_jdk(target):
        console.print(f"JDK {jdk.version} is already installed.")
        return jdk
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, so that the last step is a rename within one file system.
        with tempfile.TemporaryDirectory(prefix=".install-", dir=target.parent) as name:
            temporary_directory = Path(name)
            staged_directory = asyncio.run(
                _download_jdk(channel, release, temporary_directory, target, console)
            )
            read_jdk(staged_directory)
            if not _find_installed_jdk(target):  # another process may have installed one meanwhile
                if os.path.lexists(target):
                    target.rename(temporary_directory / "replaced")
                staged_directory.rename(target)
        jdk = read_jdk(target)
    except (GatewayError, InstallerError, IoError) as error:
        raise LaunchError(
            f"cannot fetch openjdk from {channel} ({_get_root_cause(error)}); "
            f"check the network and the free disk space, or {_MANUAL_REMEDY}"
        ) from None
    except OSError as error:
        raise LaunchError(
            f"cannot write to {target.parent} ({error.strerror}); make it writable, or {_MANUAL_REMEDY}"
        ) from None
    except (UnusableJdk, UnusableImage) as error:
        raise LaunchError(
            f"the openjdk package of {channel} is unusable: {error.reason}; {_MANUAL_REMEDY}"
        ) from None
    console.print(f"Installed JDK {jdk.version}.")
    return jdk


def _find_installed_jdk(directory: Path) -> Jdk | None:
    """Return the JDK in `directory`, or None if it is missing, unusable or newer than the checked updates."""
    try:
        jdk = read_jdk(directory)
    except UnusableJdk, UnusableImage:
        return None
    return jdk if is_checked_update(jdk.version) else None


async def _download_jdk(
    channel: str, release: int, temporary_directory: Path, target: Path, console: Console
) -> Path:
    """Unpack the newest checked update of `release` under `temporary_directory`, ready to be moved to `target`."""
    # The class library is Linux's on every host. On Linux, the machine's own package has programs that run too.
    platform = rattler.Subdir.current() if sys.platform == "linux" else rattler.Subdir("linux-64")
    console.print(f"Looking for openjdk {release} for {platform} on {channel}...")
    # Dependencies are not solved: they are fonts and X11 libraries, which Hotplate never loads.
    gateway = rattler.Gateway(cache_dir=temporary_directory / "index")
    records_by_subdir = await gateway.query([channel], [platform], [f"openjdk {release}.*"], recursive=False)
    records = [
        record for subdir in records_by_subdir for record in subdir if is_checked_update(str(record.version))
    ]
    if not records:
        raise LaunchError(
            f"{channel} has no openjdk {release} up to {NEWEST_CHECKED_UPDATES[release]} for {platform}; "
            f"{_MANUAL_REMEDY}"
        )
    newest_record = max(records, key=lambda record: (record.version, record.build_number))

    console.print(
        f"Downloading openjdk {newest_record.version} ({(newest_record.size or 0) / 1e6:.0f} MB) into {target}"
    )
    columns = TextColumn("openjdk"), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    staged_directory = temporary_directory / "prefix"
    with Progress(*columns, console=console) as progress:
        await rattler.install(
            [newest_record],
            staged_directory,
            cache_dir=temporary_directory / "packages",
            platform=platform,
            execute_link_scripts=False,
            alternative_target_prefix=target,
            # mypy treats the base class's empty callbacks as abstract.
            reporter=_DownloadBar(progress, newest_record.size),  # type: ignore[abstract]
        )
    return staged_directory


class _DownloadBar(rattler.InstallerReporter):
    def __init__(self, progress: Progress, size: int | None) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=size)

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._progress.update(self._task, completed=progress, total=total)


def _get_root_cause(error: Exception) -> str:
    """Return the most specific cause of `error`, which is the last line of rattler's chain of causes."""
    lines = str(error).strip().splitlines()
    return lines[-1].strip().removeprefix("Caused by: ") if lines else type(error).__name__
