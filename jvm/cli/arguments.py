"""An argparse parser that raises LaunchError, so that its errors are reported like all others."""

import argparse
from typing import NoReturn

from jvm.errors import LaunchError
from jvm.options import MODELS, VmOptions


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LaunchError(f"{message}; see `{self.prog} --help`")


def add_model_option(parser: argparse.ArgumentParser, default: int | None = VmOptions.model) -> None:
    """Add `--model` with `default` to `parser`, for a command that does not take the options of `hotplate run`."""
    parser.add_argument(
        "--model",
        type=int,
        choices=MODELS,
        default=default,
        help=f"the release of HotSpot that is modelled ({VmOptions.model})",
    )
