"""A bot's side of lines and recall, over the API."""

from tests.support.world import ago

ADA = "local/ada"


def say(api, text, *, path=ADA, sender="7", name="Ada", id=None, more={}, **span):
    line = {"interface_path": path, "sender_id": sender, "sender_name": name, "text": text, "id": id, **more}
    return api.post("/lines", json=line | {"created_at": ago(**span).isoformat()}).raise_for_status().json()


def chatter(api, count, *, path=ADA, days=1):
    """So many lines on nothing in particular, a second apart, with the ids `days-0` and on."""
    lines = [
        {
            "interface_path": path,
            "sender_id": "7",
            "sender_name": "Ada",
            "text": f"Remark {number} on the weather, which stays grey.",
            "id": f"{days}-{number}",
            "created_at": ago(days=days, seconds=count - number).isoformat(),
        }
        for number in range(count)
    ]
    api.post("/lines", json=lines).raise_for_status()


def context(api, query="", *, path=ADA, **more):
    return api.get("/context", params={"interface_path": path, "q": query, **more}).raise_for_status().json()


def recalled(api, query="", **more):
    return context(api, query, **more)["text"]


def memories(api, query="", *, path=ADA):
    return api.get("/memories", params={"interface_path": path, "q": query}).raise_for_status().json()["memories"]


def remember(grillo, content, *, scope=ADA, days=5, **columns):
    """A memory as some earlier pass left it."""
    row = {"source": "compaction", "author": "grillo", "scope": scope, "created_at": ago(days=days), **columns}
    return grillo.insert("memories", content=content, **row)


def traces(grillo, word):
    """The tables in which any column holds this word."""
    tables = grillo.column(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname IN ('grillo', 'public')"
    )
    sql = "SELECT count(*) FROM {} AS whole WHERE strpos(whole::text, :word) > 0"
    return [table for table in tables if grillo.value(sql.format(table), word=word)]
