"""Where the servers are and how to sign in, from arguments or `ALLOTTER_*` variables."""

import ssl
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from allotter.topics import Topics, check_pool_name


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ALLOTTER_", frozen=True, hide_input_in_errors=True)

    kafka: str = "127.0.0.1:9092"
    redis: str = Field(default="redis://127.0.0.1:6379", repr=False)  # the URL may hold a password
    pool: Annotated[str, AfterValidator(check_pool_name)] = "default"
    topic_prefix: str = Field(default="allotter", pattern=r"^[A-Za-z0-9._-]{1,128}$")
    replication_factor: int | None = Field(default=None, ge=1)
    min_insync_replicas: int | None = Field(default=None, ge=1)

    gateway: str | None = None
    token: SecretStr | None = None
    gateway_ca_file: Path | None = None

    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None

    @property
    def uses_gateway(self) -> bool:
        return bool(self.gateway and self.token)

    def topics(self, pool: str | None = None) -> Topics:
        return Topics(check_pool_name(pool or self.pool), self.topic_prefix)

    def kafka_options(self) -> dict[str, Any]:
        """The keyword arguments that every aiokafka client takes."""
        return {
            "bootstrap_servers": self.kafka,
            # With a frozen broker, either of these two alone leaves a stall three times as long.
            "request_timeout_ms": 5000,
            "metadata_max_age_ms": 2000,
            "security_protocol": self.kafka_security_protocol,
            "ssl_context": self.kafka_tls(),
            "sasl_mechanism": self.kafka_sasl_mechanism,
            "sasl_plain_username": self.kafka_username,
            "sasl_plain_password": self.kafka_password.get_secret_value() if self.kafka_password else None,
        }

    def kafka_tls(self) -> ssl.SSLContext | None:
        if not self.kafka_security_protocol.endswith("SSL"):
            return None
        context = ssl.create_default_context(cafile=self.kafka_ca_file)
        if self.kafka_cert_file:
            context.load_cert_chain(self.kafka_cert_file, self.kafka_key_file)
        return context
