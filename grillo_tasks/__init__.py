"""Celery workers that give a chat bot a background life."""
