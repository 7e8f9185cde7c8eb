"""The G1 collector: a heap of equal regions, evacuated a few at a time, and marked between the program's slices."""
