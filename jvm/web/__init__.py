"""Self-contained HTML pages. `document` builds what they share, and `assets/` holds their CSS and JavaScript."""
