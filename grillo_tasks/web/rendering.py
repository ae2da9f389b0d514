"""Templates to HTML. A page is one document, and the policy lets a browser run only its own style and script."""

from base64 import b64encode
from collections import Counter
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from grillo_tasks.beats.registry import BEATS, LEDGERS
from grillo_tasks.operations.status import gist
from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.web import access

_FOLDER = Path(__file__).with_name("templates")
_STYLE, _SCRIPT = ((_FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
_STYLE_HASH, _SCRIPT_HASH = (b64encode(sha256(text.encode()).digest()).decode() for text in (_STYLE, _SCRIPT))
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; script-src 'sha256-{_SCRIPT_HASH}'; img-src data:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

NOTICES = {
    "already_running": "A pass is already running.",
    "not_running": "No pass was running.",
    "approved": "Approved. The message meets the gates once more before it is sent.",
    "rejected": "Rejected.",
    "not_proposed": "That message no longer waits for approval.",
    "restored": 'Restored. The day stays raw until "grillo compact --day" asks for it again.',
    "wrong_token": "That is not the token.",
}
"""What a form can have the next page say. A URL holds only the key, so a link cannot put words on the page."""

_TONES = {
    "good": "eligible sent recovered persisted drafted finished",
    "bad": "failed rejected uncertain expired write_failed model_unavailable unparseable anchors_failed overdue "
    "stood_down stopped_early",
    "open": "pending sending proposed running busy",
}


def tone(outcome: str) -> str:
    return next((name for name, outcomes in _TONES.items() if outcome in outcomes.split()), "held")


def relative(at: datetime, now: datetime) -> str:
    seconds = (at - now).total_seconds()
    for size, unit, least in (86400, "days", 2), (3600, "h", 1.5), (60, "min", 1), (1, "s", 5):
        if abs(seconds) >= least * size:
            span = f"{round(abs(seconds) / size)} {unit}"
            return f"in {span}" if seconds > 0 else f"{span} ago"
    return "now"


def link(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


_templates = Environment(
    loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals |= {"STYLE": Markup(_STYLE), "SCRIPT": Markup(_SCRIPT), "link": link, "relative": relative}
_templates.globals |= {"BEATS": list(BEATS), "LEDGERS": {ledger.name: ledger.label for ledger in LEDGERS}, "gist": gist}
_templates.filters |= {"tone": tone, "number": "{:,}".format, "moment": datetime.fromisoformat, "total": Counter.total}


def page(request: Request, name: str, db: Db | None = None, /, *, code: int = 200, **values: Any) -> HTMLResponse:
    """A page that shows times needs `db`."""
    query = dict(request.query_params)
    common = {
        "notice": NOTICES.get(query.pop("notice", "")),
        "path": request.scope["path"],
        "query": query,
        "csrf": access.session(request) or "",
        **({"now": db.now, "zone": host.of(db).zone} if db else {}),
    }
    return HTMLResponse(_templates.get_template(f"{name}.html").render(common | values), code)
