"""The debugger's terminal front end: the prompt, its commands, and the text layout of snapshots."""
