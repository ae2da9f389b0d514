"""Postgres: connections, the host's tables, a chat's facts and owed work."""
