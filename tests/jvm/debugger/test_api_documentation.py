import doctest
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_documented_examples_give_documented_results(jdk, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("HOTPLATE_JDK", str(jdk.home))
    result = doctest.testfile("docs/python-api.md", module_relative=False)
    assert result.attempted and not result.failed
