"""Every setting, read from the environment or `.env` and validated once."""

import os
import re
from datetime import time
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import platformdirs
from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class GrilloError(Exception):
    """A fault that the operator can mend. Its message is one line, and holds no chat text or secret."""


def zone_name(name: str) -> str:
    """The IANA spelling of a time zone, given in any case."""
    try:
        return _zones()[name.strip().lower()]
    except KeyError:
        raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Rome") from None


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _clock(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?", value.strip())
    if not match:
        raise ValueError(f"{value!r} is not a time of day; use HH:MM, from 00:00 to 23:59")
    return time(int(match[1]), int(match[2]))


def _off(value: Any) -> Any:
    return None if str(value).lower() in ("off", "false", "no", "none") else value


def _hours(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    ends = [_clock(end) for end in re.split("[-–]", value)]
    if len(ends) != 2 or ends[0] == ends[1]:
        raise ValueError(f"{value!r} is not a span of hours; use two different times, such as 22:00-08:00, or off")
    return ends


def _items(value: Any) -> Any:
    return re.findall(r"""[^\s,\[\]"']+""", value) if isinstance(value, str) else value


def _url(start: str, example: str) -> AfterValidator:
    """`start` is a pattern for how the URL must begin."""

    def check(value: str | SecretStr) -> str | SecretStr:
        try:
            url = value if isinstance(value, str) else value.get_secret_value()
            sound = urlsplit(url).port != 0 and re.match(start, url, re.IGNORECASE)
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(f"expected a URL such as {example}, with any / # or ? in a password percent-encoded")
        return value.rstrip("/") if isinstance(value, str) else value

    return AfterValidator(check)


def _not_mysql(value: SecretStr) -> SecretStr:
    if value.get_secret_value().lower().startswith(("mysql", "mariadb")):
        raise ValueError("Grillo cannot use MySQL or MariaDB. SyntH must first move to Postgres; then give that URL")
    return value


def _token(value: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", value.get_secret_value()):
        raise ValueError("holds a space or a character outside ASCII; paste the token alone")
    return value


def _signing_secret(value: SecretStr) -> SecretStr:
    # Base64 of 24 bytes or more. The signing library would skip stray characters, and sign with another key.
    match = re.fullmatch("(?:whsec_)?([A-Za-z0-9+/]{32,})={0,2}", value.get_secret_value())
    if not match or len(match[1]) % 4 == 1:
        raise ValueError("expected whsec_ and 24 or more bytes in base64; use: echo whsec_$(openssl rand -base64 32)")
    return value


Zone = Annotated[str, AfterValidator(zone_name)]
_WEB_URL = _url("https?://[^/]", "https://HOST/PATH")
WebUrl = Annotated[str, _WEB_URL]
Token = Annotated[SecretStr, AfterValidator(_token)]
Port = Annotated[int, Field(ge=1, le=65535)]
Share = Annotated[float, Field(gt=0, le=1)]
# The upper bounds keep date arithmetic in range.
Seconds = Annotated[int, Field(ge=1, le=10**8)]
Span = Annotated[float, Field(ge=0, le=10**6)]
Days = Annotated[int, Field(ge=0, le=36500)]
Count = Annotated[int, Field(ge=0)]
Lower = BeforeValidator(lambda value: str(value).lower())
Action = Literal["write_memory", "send_message"]

ENV_FILE, ENV_ENCODING = ".env", "utf-8-sig"
LEVELS = ("none", "low", "medium", "high")
SWEEP_INTERVAL = 15
REDIS_PREFIX = "grillo:"
"""Of the queues, the schedule and the claims, so that another Celery app can share the Redis."""
QUEUES = ("celery", "grillo.chat", "grillo.memory", "grillo.delivery")
ACTION_LEVELS: dict[Action, str] = {"write_memory": "low", "send_message": "medium"}


class Settings(BaseSettings):
    """docs/settings.md explains each key."""

    model_config = SettingsConfigDict(
        env_prefix="GRILLO_", env_file=ENV_FILE, env_file_encoding=ENV_ENCODING, extra="ignore", frozen=True
    )

    database_url: (
        Annotated[
            SecretStr,
            AfterValidator(_not_mysql),
            _url(r"postgres(ql)?(\+\w+)?://", "postgresql://USER:PASSWORD@HOST/NAME"),
        ]
        | None
    ) = None
    redis_url: Annotated[SecretStr, _url("rediss?://", "redis://:PASSWORD@HOST:6379/0")] | None = None
    home: Path = platformdirs.user_data_path("grillo")
    web_host: str = "127.0.0.1"
    web_port: Port = 8420
    flower_port: Port = 5555
    api_token: Token | None = None
    alive_file: Path | None = None
    log_format: Annotated[Literal["text", "json"], Lower] = "text"

    cortex: str | None = None
    cortex_url: WebUrl | None = None
    cortex_api_key: Token | None = None
    cortex_memory: str | None = None
    cortex_fallback: str | None = None
    cortex_fallback_url: WebUrl | None = None
    cortex_fallback_api_key: Token | None = None
    cortex_fallback_context_tokens: Annotated[int, Field(ge=1024)] | None = None
    cortex_concurrency: Annotated[int, Field(ge=1, le=1024)] = 2
    cortex_context_tokens: Annotated[int, Field(ge=1024)] = 4096
    cortex_timeout: Annotated[float, Field(gt=0, le=86400)] = 300
    daily_tokens: PositiveInt | None = None
    prompts: Path | None = None

    owner_chats: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_items)] = ()
    persona_name: str | None = None
    persona: str | None = None
    timezone: Zone | None = None
    fallback_text: str | None = None
    allowed_security_level: Annotated[Literal["none", "low", "medium", "high"], Lower] = "medium"
    allowed_actions: Annotated[tuple[Annotated[Action, Lower], ...], NoDecode, BeforeValidator(_items)] = ()
    beat_interval: Seconds = 1800

    observer_enabled: bool = True
    observer_interval: Seconds = 3600
    observer_activity_window_days: Annotated[float, Field(gt=0, le=36500)] = 14
    observer_notes: bool = True
    observer_store_memories: bool = False
    observer_propose_only: bool = False
    observer_self_window: Annotated[int, Field(ge=0, le=10**8)] = 43200
    outreach_quiet_minutes: Span = 15
    outreach_block_on_self_last: bool = True
    outreach_self_last_window_minutes: Span = 720
    outreach_backoff: Annotated[float, Field(ge=1, le=100)] = 2
    outreach_max_unanswered: Count = 3
    outreach_group_gap_hours: Span = 24
    outreach_max_per_run: Count | None = None
    outreach_usual_hours: bool = True
    outreach_quiet_hours: Annotated[
        tuple[time, time] | None, NoDecode, BeforeValidator(_hours), BeforeValidator(_off)
    ] = (time(22), time(8))
    dup_similarity_threshold: Share = 0.85
    dup_meaning_threshold: Annotated[Share | None, BeforeValidator(_off)] = 0.85

    failure_recovery_enabled: bool = True
    failure_recovery_interval: Seconds = 120
    failure_recovery_window_min: Span = 30

    compact_enabled: bool = True
    compact_time: Annotated[time, BeforeValidator(_clock)] = time(3)
    compact_day_units: bool = True
    compact_check: bool = True
    compact_cycles: PositiveInt = 10
    compact_batch_size: PositiveInt = 40
    compact_age_days: Days = 30
    compact_max_summary_chars: Annotated[int, Field(ge=50)] = 300
    compact_day_age_days: Days | None = None
    compact_day_max_summary_chars: Annotated[int, Field(ge=50)] | None = None
    compact_max_summary_ratio: Share = 0.5
    compact_replace_min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.9
    compact_window_days: Annotated[Days, Field(ge=1)] = 7
    compact_min_cluster_size: PositiveInt = 2

    telegram_token: Token | None = None
    telegram_api_url: WebUrl = "https://api.telegram.org"
    discord_token: Token | None = None
    discord_api_url: WebUrl = "https://discord.com/api/v10"
    matrix_token: Token | None = None
    matrix_api_url: WebUrl | None = None
    webhook_url: Annotated[SecretStr, _WEB_URL] | None = None
    webhook_secret: Annotated[SecretStr, AfterValidator(_signing_secret)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _trim(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Spaces around a value mean nothing, and an empty value is an unset one."""
        trimmed = {key: value.strip() if isinstance(value, str) else value for key, value in values.items()}
        return {key: value for key, value in trimmed.items() if value != ""}

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @model_validator(mode="after")
    def _pairs(self) -> Self:
        for key, needs in (
            ("cortex", "cortex_url"),
            ("cortex_fallback", "cortex"),
            ("cortex_fallback_url", "cortex_fallback"),
            ("matrix_token", "matrix_api_url"),
            ("webhook_url", "webhook_secret"),
        ):
            if getattr(self, key) and not getattr(self, needs):
                raise ValueError(f"GRILLO_{needs.upper()}: must be set along with GRILLO_{key.upper()}")
        return self

    def required_url(self, key: Literal["database_url", "redis_url"]) -> str:
        url: SecretStr | None = getattr(self, key)
        if url is None:
            raise GrilloError(
                f'GRILLO_{key.upper()}: not set. Set it, or start `grillo up` (for celery, then `eval "$(grillo env)"`)'
            )
        # Celery's docs spell this option's values as CERT_REQUIRED. Celery also reads redis-py's spelling.
        return re.sub(r"(?<=[?&]ssl_cert_reqs=)CERT_(\w+)", lambda match: match[1].lower(), url.get_secret_value())

    def forbids(self, action: Action) -> str | None:
        """Why beats may not take this action, or None when they may."""
        level = self.allowed_security_level
        if action in self.allowed_actions or LEVELS.index(ACTION_LEVELS[action]) <= LEVELS.index(level):
            return None
        return f"{action} is above GRILLO_ALLOWED_SECURITY_LEVEL={level} and not in GRILLO_ALLOWED_ACTIONS"

    @property
    def compaction_age_days(self) -> int:
        """How many local days back the newest compactable day lies. Never today."""
        age = self.compact_age_days
        if self.compact_day_units:
            usual = age if self._given("compact_age_days") else 2
            age = usual if self.compact_day_age_days is None else self.compact_day_age_days
        return max(age, 1)

    def memory_limit(self, source_chars: int) -> int:
        """The most characters that the memory of a day, or of a cluster, may have."""
        limit = self.compact_max_summary_chars
        if self.compact_day_units:
            usual = limit if self._given("compact_max_summary_chars") else max(2000, source_chars * 3 // 10)
            limit = self.compact_day_max_summary_chars or usual
        return min(limit, int(source_chars * self.compact_max_summary_ratio))

    def _given(self, key: str) -> bool:
        return key in self.model_fields_set


def given() -> dict[str, str]:
    """Every variable of `.env` and of the environment, which overrides it, by its name in capitals."""
    try:
        in_file = dotenv_values(ENV_FILE, encoding=ENV_ENCODING)
    except UnicodeDecodeError:
        raise GrilloError(f"{ENV_FILE}: save it as UTF-8") from None
    except OSError as error:
        raise GrilloError(f"{ENV_FILE}: cannot read it: {error.strerror}") from None
    return {key.upper(): value or "" for key, value in (*in_file.items(), *os.environ.items())}


@cache
def settings() -> Settings:
    """This process's settings. Raises a GrilloError that names the first bad key."""
    variables = given()
    redis_key = "GRILLO_REDIS_URL" if variables.get("GRILLO_REDIS_URL", "").strip() else "CELERY_BROKER_URL"
    try:
        return Settings(redis_url=variables.get(redis_key, ""))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            raise GrilloError(cause) from None
        field = str(error["loc"][0])
        key = redis_key if field == "redis_url" else f"GRILLO_{field.upper()}"
        raise GrilloError(f"{key}: {cause}") from None


def adopt(environment: dict[str, str]) -> None:
    """Take these variables on, for this process and for those it starts."""
    os.environ.update(environment)
    settings.cache_clear()
