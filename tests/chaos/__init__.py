"""A seeded storm of faults on a real fleet, judged at the chat servers and in the host's tables."""
