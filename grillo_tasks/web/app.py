"""The web application, put together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from grillo_tasks.web import api, lines, monitoring, notes, pages, recall
from grillo_tasks.web.bodies import explained
from grillo_tasks.web.guard import Guard, refusal


def create_app() -> FastAPI:
    # FastAPI's own docs pages load their scripts from a CDN. pages/reference.py draws /docs from the same schema.
    app = FastAPI(
        title="Grillo", version=version("grillo-tasks"), docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.add_middleware(Guard)
    for router in lines.router, recall.router, api.router, notes.router, monitoring.router, *pages.ROUTERS:
        app.include_router(router)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return refusal(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return refusal(request, 400, explained(error.errors()[0]))

    return app
