"""Draw the README's picture, docs/images/debugger.svg, from the debugger's real screen.

python -m tools.debugger_picture
"""

from __future__ import annotations

import re
from pathlib import Path

import hotplate
from jvm.terminal.export import THEME, record_rows

ROOT = Path(__file__).parent.parent
_WIDTH, _HEIGHT = 104, 38
_WEB_FONT = re.compile(r"@font-face \{.*?\}\s*", re.DOTALL)


def render_picture() -> str:
    with hotplate.debug(ROOT / "examples" / "Account.java") as session:
        session.break_at("Account.main:getstatic")
        session.run()
        snapshot = session.resume()  # the second pass, which finds the field resolved
        while not any(
            register.meaning == "90" for register in snapshot.registers
        ):  # until it has loaded `spare`
            before, snapshot = snapshot, session.step_instruction()
        view = hotplate.screen(snapshot, before, width=_WIDTH, height=_HEIGHT)
    svg = record_rows(view.rows, _WIDTH).export_svg(
        title="hotplate debug examples/Account.java", theme=THEME, unique_id="screen"
    )
    return _WEB_FONT.sub("", svg).replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, monospace")


if __name__ == "__main__":
    (ROOT / "docs" / "images" / "debugger.svg").write_text(render_picture(), encoding="utf-8")
