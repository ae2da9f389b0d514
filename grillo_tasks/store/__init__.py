"""Postgres: the declared tables, connections and the clock."""
