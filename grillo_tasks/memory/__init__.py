"""What Grillo remembers: summaries of days, and finding them again."""
