"""The only way out: the outbox, its gates and the transports."""
