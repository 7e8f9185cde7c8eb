"""Format checking (JVMS 4.8). Code that reads a class file after it has passed may assume a valid structure."""
