"""Recall: what a chat's notes, lines, diary days and memories say on a subject. No model is called."""
