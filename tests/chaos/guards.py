"""The copy of the package that a run's processes import, with a guard taken out on request."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]

GUARDS = {
    # Telegram is sent a message again after an unknown result.
    "resend": [("delivery/transports/base.py", "resend_window: float = 0", "resend_window: float = 600")],
    # Each try has an idempotency key of its own.
    "key": [("delivery/deliver.py", "{self.message.key.hex}-", "{self.message.key.hex}-{self.message.attempt}-")],
    # A day is archived as the model read it, though the host wrote to it during the call.
    "reread": [("beats/compaction/write.py", "lock=True) != rows:", "lock=True) == []:")],
    # A day can be written by a worker that lost it. Three guards stand in the way, so all three go.
    "fence": [
        ("beats/compaction/write.py", "lock=True) != rows:", "lock=True) not in ([], rows):"),
        ("beats/compaction/write.py", "if claimed != len(ids):", "if False:"),
        ("jobs/owed.py", "if not done.rowcount:", "if not done.rowcount and self.ledger is not DAYS:"),
    ],
}


def copy_package(folder, guard=None):
    """Gives the folder to put on PYTHONPATH. Being a copy, it also keeps an edit from reaching a run halfway."""
    shutil.copytree(ROOT / "grillo_tasks", folder / "grillo_tasks")
    shutil.copy(ROOT / "beat_schedule.py", folder)
    for name, old, new in GUARDS[guard] if guard else ():
        file = folder / "grillo_tasks" / name
        source = file.read_text()
        if source.count(old) != 1:
            raise SystemExit(f"--break {guard}: {name} no longer has `{old}` once; update tests/chaos/guards.py")
        file.write_text(source.replace(old, new))
    return folder
