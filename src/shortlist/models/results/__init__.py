"""What a fit can say, as values. `tables.py` lays them out as tables."""
