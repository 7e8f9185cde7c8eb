"""Reverse execution, as checkpoint and replay. docs/time-travel.md describes the design.

A run is a function of what the host returns and of the changes that the user makes. Both are recorded, so any earlier
moment can be reached by resuming a copy of the process from before it.
"""
