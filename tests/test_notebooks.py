"""The notebook API: debugging Java source from a string, views' HTML output, and the example notebook."""

import pickle
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import hotplate

NOTEBOOK = Path(__file__).parent.parent / "examples" / "getfield.ipynb"
SOURCE = """
    class Quoted {
        public static void main(String[] args) { String text = args[0]; text.length(); }
    }
"""


def test_example_notebook_runs_and_reruns(jdk, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # or the kernel would not show what the program prints
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    rerun_cells = [nbformat.v4.new_code_cell(cells[index].source) for index in (0, 2)]
    notebook.cells += rerun_cells
    NotebookClient(notebook, timeout=120).execute()

    def get_result(cell, mime_type="text/plain"):
        return next(
            output.data[mime_type] for output in cell.outputs if output.output_type == "execute_result"
        )

    assert "template getfield" in get_result(cells[0]) and "<span" in get_result(cells[0], "text/html")
    assert "unresolved" in get_result(cells[1], "text/html")
    assert "rewrote getfield" in get_result(cells[3])
    assert "Frame of Counter.main" in get_result(cells[4], "text/html")
    assert get_result(cells[5]).count("fast_igetfield") == 2
    assert [get_result(cell) for cell in rerun_cells] == [get_result(cells[0]), get_result(cells[2])]
    assert "count: 42" in "".join(
        out.get("text", "") for cell in [*cells, *rerun_cells] for out in cell.outputs
    )


@pytest.mark.slow
def test_exploration_shows_progress_and_report(jdk, fastest_cpu):
    example = NOTEBOOK.parent / "threads" / "LostUpdate.java"
    code = f"import hotplate\nhotplate.explore('--cpu', {fastest_cpu!r}, {str(example)!r}, schedules=4)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, timeout=240).execute()
    progress, report = notebook.cells[0].outputs
    assert "4/4" in progress.data["text/plain"]
    assert "LostUpdate.count" in report.data["text/html"] and "in 4 schedules" in report.data["text/plain"]


def test_debug_source_ends_previous_session_and_html_is_escaped(jdk, fastest_cpu):
    first = hotplate.debug_source(SOURCE, "--cpu", fastest_cpu)
    with hotplate.debug_source(SOURCE, "--cpu", fastest_cpu, arguments=["<b>[red]&"], keep=True) as session:
        assert first.has_ended
        with pytest.raises(hotplate.LaunchError, match="compilation failed"):
            hotplate.debug_source("class {")
        session.run()
        snapshot = session.step_bytecode(4)
    view = hotplate.screen(snapshot)
    for displayable in (snapshot, snapshot.frame, view):
        html = displayable._repr_html_()
        assert "&lt;b&gt;[red]&amp;" in html and "<b>" not in html
    assert pickle.loads(pickle.dumps(view)) == view
