"""The recovery beat: a real reply to a turn on which the host's model failed."""
