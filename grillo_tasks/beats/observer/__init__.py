"""Reach out to quiet chats. A dry run shows verdicts and reply targets, with no model call."""
