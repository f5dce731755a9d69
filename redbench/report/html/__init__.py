"""Self-contained pages: templates, their style and script, and the geometry of their charts."""
