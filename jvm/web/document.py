"""Build a page as one file that opens offline, with its style, script and data embedded.

A program's text reaches a page only through `escape_text` or as JSON data, so it stays text. As a second defense,
the page's content security policy allows only its own script and no requests.
"""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from asm.listing_text import Role, Row
from jvm.errors import LaunchError

THEME_BUTTON = '<button id="theme" type="button">Light / dark</button>'  # common.js makes it work


def escape_text(value: object) -> str:
    """Escape `value` for an element's content or a quoted attribute."""
    return html.escape(str(value))


def get_role_class(role: Role) -> str:
    """Return the CSS class that common.css colors for `role`."""
    return role.name.lower()


def serialize_row(row: Row) -> list[tuple[str, str]]:
    """Return `row` in the JSON form that `createRowElement` in common.js takes."""
    return [(get_role_class(role), piece) for role, piece in row]


def build_page(title: str, body: str, assets: str, data: object = None, scripts: Iterable[str] = ()) -> str:
    """Return a complete HTML document with `title` and `body`.

    `assets` is the name of the page's own .css and .js files, and `scripts` names the scripts to run before its own.
    The script reads `data` through `readPageData()`.
    """
    style = read_asset("common.css") + read_asset(f"{assets}.css")
    script = "".join(read_asset(f"{name}.js") for name in ("common", *scripts, assets))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    embedded = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f"""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape_text(title)}</title>
<style>{style}</style>
</head>
<body>
{body}
<script id="data" type="application/json">{embedded}</script>
<script>{script}</script>
</body>
</html>
"""


def write_page(path: str, content: str) -> None:
    """Write `content` to `path`. Raise LaunchError if that fails."""
    try:
        Path(path).write_text(content, encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        raise LaunchError(f"cannot write {path}: {error.strerror}") from None


def read_asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
