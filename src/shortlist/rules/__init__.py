"""Rules and lexicographic orders as values: evaluate, print, parse."""
