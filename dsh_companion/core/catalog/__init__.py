"""What a home holds, cached in SQLite and kept current."""
