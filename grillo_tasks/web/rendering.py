"""Templates to HTML. A page is one document, and the policy lets a browser run only its own style and script."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import regex
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grillo_tasks.beats.registry import BEATS, LEDGERS
from grillo_tasks.operations.status import gist
from grillo_tasks.store import host
from grillo_tasks.store.db import Db
from grillo_tasks.text.counting import some
from grillo_tasks.web import access, wording

_FOLDER = Path(__file__).with_name("templates")
_STYLE, _SCRIPT = ((_FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
_STYLE_HASH, _SCRIPT_HASH = (b64encode(sha256(text.encode()).digest()).decode() for text in (_STYLE, _SCRIPT))
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; script-src 'sha256-{_SCRIPT_HASH}'; img-src data:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


def link(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given else path


def address(request: Request) -> str:
    """The path and the query of the page that was asked for, without its notice."""
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "notice"])
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def transcript(text: str) -> Markup:
    """Lines such as `Ada: words`. Each runs in the direction of its words, whatever the script of the name."""

    def isolated(line: str) -> str:
        if not _RIGHT_TO_LEFT.search(line):
            return line
        name, colon, words = line.partition(": ")
        said = Markup("<bdi>{}</bdi>: {}").format(name, words) if colon else line
        return Markup('<span class="own-way" dir="auto">{}</span>').format(said)

    return Markup("\n").join(map(isolated, text.split("\n")))


def with_code(text: str) -> Markup:
    """What stands between backticks is set as code."""
    pieces = enumerate(escape(text).split("`"))
    return Markup("").join(Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in pieces)


_templates = Environment(
    loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals |= {"STYLE": Markup(_STYLE), "SCRIPT": Markup(_SCRIPT), "link": link, "some": some, "gist": gist}
_templates.globals |= {"BEATS": list(BEATS), "LEDGERS": {ledger.name: ledger.label for ledger in LEDGERS}}
_templates.globals |= {"relative": wording.relative, "span_of": wording.span_of, "fate": wording.fate}
_templates.filters |= {
    "tone": wording.tone,
    "sentence": wording.sentence,
    "number": "{:,}".format,
    "total": Counter.total,
    "transcript": transcript,
}
_templates.filters |= {"code": with_code}


def page(request: Request, name: str, db: Db | None = None, /, *, code: int = 200, **values: Any) -> HTMLResponse:
    """A page that shows times needs `db`. With `refresh`, a browser fetches it again after so many seconds."""
    query = dict(request.query_params)
    query.pop("kept", None)
    common = {
        "notice": wording.NOTICES.get(query.pop("notice", "")),
        "path": request.scope["path"],
        "query": query,
        "kept": request.query_params.getlist("kept"),
        "csrf": access.session(request) or "",
        "refresh": None,
        "names": {},
        **({"now": db.now, "zone": host.of(db).zone} if db else {}),
    }
    return HTMLResponse(_templates.get_template(f"{name}.html").render(common | values), code)
