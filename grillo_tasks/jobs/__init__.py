"""Owed work: its ledgers, its dispatch, its back-off and its locks."""
