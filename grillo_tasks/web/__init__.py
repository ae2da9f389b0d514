"""The page, the API and /metrics."""
