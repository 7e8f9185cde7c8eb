"""The parts of tools/fuzz_classes.py."""
