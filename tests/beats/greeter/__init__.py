"""Wish each chat a good morning."""
