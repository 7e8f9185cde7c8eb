"""The barrier sets: what each collector adds to the loads and stores of references in generated code.

`jvm.gc.barrier_set` is their counterpart for Python.
"""
