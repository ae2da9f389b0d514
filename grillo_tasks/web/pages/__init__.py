"""The pages, a module for each tab. A module's `router` only shows, and its `forms` are its buttons."""

from grillo_tasks.web.pages import chats, memories, notes, outbox, overview, reference, runs, session

FORMS = [tab.forms for tab in (session, overview, chats, notes, outbox, memories)]
ROUTERS = [*FORMS, *(tab.router for tab in (session, overview, chats, outbox, memories, runs, reference))]
