"""Information-board measures."""
