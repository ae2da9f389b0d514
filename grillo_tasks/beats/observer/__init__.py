"""The observer beat: outreach to quiet chats, and passive memories."""
