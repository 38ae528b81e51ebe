"""Other tools' layouts, each turned into the long table."""
