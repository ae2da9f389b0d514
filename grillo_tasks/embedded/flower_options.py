"""Flower's `--conf` file. A command line would show the token, and FLOWER_BASIC_AUTH would cut it at a comma."""

from grillo_tasks import logs
from grillo_tasks.settings import settings

_token = settings().api_token
if _token is None:
    raise SystemExit("GRILLO_API_TOKEN: not set, and Flower does not run without it")
basic_auth = [f"grillo:{_token.get_secret_value()}"]
address = settings().web_host
port = settings().flower_port
logs.configure("INFO")
