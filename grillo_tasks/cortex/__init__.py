"""The model: its client, its replies, and the limits that the fleet shares."""
