"""The debugger's model. A Session runs a program and takes Snapshots, which the front ends display."""
