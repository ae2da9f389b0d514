"""A task that does nothing, on Grillo's own app. A worker takes it with `--include`."""

from grillo_tasks.app import app


@app.task(name="bench.noop", ignore_result=True)  # type: ignore[untyped-decorator]
def noop(_: int) -> None:
    pass
