"""Grillo's broker without Grillo's tasks. Flower only watches them, and needs half the memory this way."""

from celery import Celery

from grillo_tasks.app import without_the_schedule

app = Celery("grillo")
app.conf.update(without_the_schedule(), task_routes=None)
