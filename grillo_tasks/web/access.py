"""Who may ask."""

from grillo_tasks.settings import GrilloError, settings


def token() -> str:
    if (secret := settings().api_token) is None:
        raise GrilloError("GRILLO_API_TOKEN: not set. Set it to a long random string, as `openssl rand -hex 32` gives")
    return secret.get_secret_value()
