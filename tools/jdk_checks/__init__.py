"""The parts of `python -m tools.check_jdk`."""
