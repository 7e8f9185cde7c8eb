"""Every transcript in docs/walkthroughs and docs/models.md is run from the project's root.

REFRESH_WALKTHROUGHS=1 writes the current output into the pages instead. Read the diff: the prose may need updating.
"""

import os
from pathlib import Path

import pytest

from tests.support import process
from tests.support.transcripts import diff_transcript, parse_transcripts, refresh_transcript

ROOT = Path(__file__).parent.parent
PAGES = [*sorted((ROOT / "docs" / "walkthroughs").glob("*.md")), ROOT / "docs" / "models.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_transcripts_match_output(jdk, page):
    text = page.read_text(encoding="utf-8")
    page_transcripts = parse_transcripts(text)
    assert page_transcripts, "the page has no transcripts"
    environment = {"HOTPLATE_JDK": str(jdk.home), "NO_COLOR": "1"}
    report = []
    for transcript in reversed(page_transcripts):  # so that a refresh does not shift the remaining spans
        outcome = process.hotplate(*transcript.arguments, cwd=ROOT, env=environment)
        output = (outcome.stdout + outcome.stderr).splitlines()
        start, end = transcript.span
        text = (
            text[:start]
            + "".join(f"{line}\n" for line in refresh_transcript(transcript.lines, output))
            + text[end:]
        )
        if diff := diff_transcript(transcript.lines, output):
            report[:0] = [f"$ hotplate {' '.join(transcript.arguments)}", *diff]
    if os.environ.get("REFRESH_WALKTHROUGHS"):
        page.write_text(text, encoding="utf-8")
    else:
        assert not report, "\n".join(report)


@pytest.mark.parametrize(
    ("shown", "is_match"),
    [
        ("a b c d", True),
        ("...", True),
        ("a ... d", True),
        ("... b c ...", True),
        ("a b c", False),
        ("b ...", False),
        ("... c", False),
        ("... b d ...", False),
        ("... c ... b ...", False),
        ("a b c d ... d", False),
    ],
)
def test_only_an_ellipsis_omits_lines(shown, is_match):
    assert (not diff_transcript(shown.split(), list("abcd"))) == is_match


def test_refresh_keeps_the_selected_range():
    (transcript,) = parse_transcripts("```\n$ hotplate a \\\n  'b c'\n...\nsize 8 at 0x10000000\n...\n```\n")
    assert transcript.arguments == ["a", "b c"]
    output = ["first", "size 16 at 0x20000000", "last"]
    assert refresh_transcript(transcript.lines, output) == ["...", output[1], "..."]
