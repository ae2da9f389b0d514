"""The beats. Each is a package whose module `beat` declares it, as `BEAT`."""

PACKAGES = {
    "recover": "grillo_tasks.beats.recovery",
    "observe": "grillo_tasks.beats.observer",
    "compact": "grillo_tasks.beats.compaction",
}
"""Each beat's command, and its package, whose docstring is the command's help. Earlier beats get the model first."""
