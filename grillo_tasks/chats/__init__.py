"""Chats: their paths, their history, and whether they may be written to."""
