"""The survey's database, on SQLite or PostgreSQL."""
