"""What `grillo up` runs on one machine: the servers that it fetches, and their supervisor."""
