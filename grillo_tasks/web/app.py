"""The web application."""

from fastapi import FastAPI

from grillo_tasks import locks
from grillo_tasks.store.migrate import check_store


def create_app() -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    def readyz() -> dict[str, str]:
        check_store()
        locks.check_redis()
        return {"status": "ok"}

    return app
