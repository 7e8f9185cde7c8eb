"""An x86-64 machine: assembler, listings, guest memory, struct layouts and two CPUs."""
