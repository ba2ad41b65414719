"""Exporting sessions as an archive, Markdown or HTML, and importing archives."""
