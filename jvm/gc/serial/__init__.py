"""The Serial collector: eden, two survivor spaces and an old generation."""
