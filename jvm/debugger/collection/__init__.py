"""Watching a collection, and inspecting the heap."""
