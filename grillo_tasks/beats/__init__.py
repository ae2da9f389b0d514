"""The beats: the observer, recovery and compaction."""
