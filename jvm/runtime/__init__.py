"""Threads, the scheduler, frames, monitors, exceptions, events and logging."""
