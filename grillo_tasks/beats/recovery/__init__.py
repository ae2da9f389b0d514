"""Answer the turns on which the host's model failed."""
