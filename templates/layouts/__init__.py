"""The structures that generated code and Python share, each declared once."""
