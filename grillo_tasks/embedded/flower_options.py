"""Flower's `--conf` file. A command line would show the token, and FLOWER_BASIC_AUTH would cut it at a comma."""

from grillo_tasks.settings import settings

_token = settings().api_token
assert _token, "GRILLO_API_TOKEN is not set"
basic_auth = [f"grillo:{_token.get_secret_value()}"]
address = settings().web_host
port = settings().flower_port
