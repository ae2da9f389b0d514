"""Taking out of a text what must reach no memory, note or context. docs/memories.md lists what is missed.

Each function takes time in proportion to the text, and returns a text that holds nothing of its kind unchanged.
"""

from grillo_tasks.text.clean.markup import REMOVED, without_blobs, without_template_tokens
from grillo_tasks.text.clean.orders import without_orders
from grillo_tasks.text.clean.secrets import without_secrets

__all__ = ["REMOVED", "clean", "without_blobs", "without_orders", "without_secrets", "without_template_tokens"]


def clean(text: str, bot_name: str = "") -> str:
    """The text with REMOVED in place of each secret, encoded blob and order to the bot, and no template tokens."""
    return text and without_orders(without_secrets(without_blobs(without_template_tokens(text))), bot_name)
