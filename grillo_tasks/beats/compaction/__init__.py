"""The compaction beat: diary days become memories."""
