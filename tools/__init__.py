"""Tools for developers. They are not installed: run them with `python -m tools.NAME`."""
