"""Structured logs: one JSON object a line, on standard error, with no secret in it."""

import logging
from collections.abc import Iterable
from urllib.parse import parse_qs, unquote, urlsplit

from allotter.settings import Settings
from allotter.times import format_time
from allotter_services.operations.escapes import ascii_json

_OWN_LOGGER = "allotter_services"
_HIDDEN = "***"
_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonLines(logging.Formatter):
    """Each item of a record's `extra` becomes a field. The line is ASCII, so no text can forge or colour one."""

    def __init__(self, service: str, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._service = service
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_time(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": self._hide(record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = self._hide(self.formatException(record.exc_info))
        fields = {name: self._field(value) for name, value in vars(record).items() if name not in _BUILT_IN}
        return ascii_json(line | fields)

    def _field(self, value: object) -> object:
        return value if value is None or isinstance(value, int | float) else self._hide(str(value))

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return text.encode(errors="backslashreplace").decode()  # a file's name may hold lone surrogates


def configure_logs(service: str, settings: Settings, level: str = "info") -> None:
    """Libraries stay at warnings: below that they log whole requests, which hold users' data and credentials."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(service, secrets_of(settings)))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger(_OWN_LOGGER).setLevel(level.upper())
    # In an outage aiokafka logs each retry of each client as an error. The services say it once.
    logging.getLogger("aiokafka").setLevel(logging.WARNING if level == "debug" else logging.CRITICAL)
    logging.captureWarnings(True)


def secrets_of(settings: Settings) -> list[str]:
    url = urlsplit(settings.redis)
    in_url = [url.password or "", unquote(url.password or ""), *parse_qs(url.query).get("password", [])]
    return [*in_url, *(secret.get_secret_value() for secret in (settings.kafka_password, settings.token) if secret)]
