"""The collector's inner loops. The runtime lists the roots and chooses the spaces; all work per object is here."""
