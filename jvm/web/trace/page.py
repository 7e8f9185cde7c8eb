"""A trace as JSON, and as a page. The scripts in assets/ fill the panes."""

from __future__ import annotations

import base64
import json
import zlib

from jvm.web.document import THEME_BUTTON, build_page, read_asset
from jvm.web.trace.recorder import Trace


def format_trace_json(trace: Trace) -> str:
    return json.dumps(trace, separators=(",", ":")) + "\n"


def format_trace_page(trace: Trace) -> str:
    compressed = base64.b64encode(zlib.compress(format_trace_json(trace).encode())).decode()
    body = read_asset("trace.html").replace("<!-- theme -->", THEME_BUTTON)
    return build_page(
        f"{trace['title']}: Hotplate trace", body, "trace", compressed, ("trace-model", "trace-panes")
    )
