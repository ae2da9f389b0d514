"""Turn diary days into memories. A dry run calls the model, and shows each memory without writing it."""
