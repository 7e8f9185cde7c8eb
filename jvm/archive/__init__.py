"""The start-up archive, after HotSpot's CDS: generated code and linked library classes, ready to be mapped in.

It is built by a VM that has loaded, linked and resolved classes but has run no Java code, so it holds no run's state.
"""
