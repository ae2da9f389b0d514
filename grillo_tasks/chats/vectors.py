"""The vectors of a chat's texts, each made once for the whole fleet."""

from collections.abc import Sequence
from hashlib import sha256
from uuid import UUID

from sqlalchemy import select

from grillo_tasks.store import bulk
from grillo_tasks.store.db import Db
from grillo_tasks.store.tables import Vector
from grillo_tasks.text import embeddings


def of_texts(db: Db, chat: str, texts: Sequence[str]) -> list[bytes]:
    """Each text's vector. The caller holds the chat's lock, so that none outlives a forgetting."""
    digests = {text: _digest(text) for text in texts}
    stored = select(Vector).where(Vector.chat == chat, Vector.digest.in_(digests.values()))
    found = {row.digest: row.vector for row in db.rows(stored)}
    if made := {digest: embeddings.embed(text) for text, digest in digests.items() if digest not in found}:
        shared = {Vector.chat: chat, Vector.created_at: db.now}
        db.run(bulk.insert([Vector.digest, Vector.vector], made.items(), shared).on_conflict_do_nothing())
        found |= made
    return [found[digests[text]] for text in texts]


def _digest(text: str) -> UUID:
    """Another revision of the model makes other vectors."""
    return UUID(bytes=sha256(f"{embeddings.REVISION} {text}".encode(errors="ignore")).digest()[:16])
