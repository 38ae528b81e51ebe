"""Attributes, profiles and answers: labelled, validated once, immutable."""
