"""Notes: what to know about a chat, each tied to a person's own words. They never leave their chat."""
