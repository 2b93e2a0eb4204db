"""The certificate that the gateway serves."""

import ssl
from pathlib import Path

from allotter import AllotterError


class Certificate:
    """With no `key`, the certificate's file holds that too."""

    def __init__(self, chain: Path, key: Path | None) -> None:
        self.paths = [chain, key or chain]
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def load(self) -> None:
        chain, key = self.paths

        def refuse_password() -> str:
            raise AllotterError(f"the key in {key} is encrypted; give one that needs no password")

        try:
            # A trial first, because a pair that does not match would spoil the context that is in use.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.context):
                context.load_cert_chain(chain, key, refuse_password)
        except ssl.SSLError:
            raise AllotterError(f"{chain} and {key} should hold a certificate and its private key, as PEM") from None
        except OSError as error:
            raise AllotterError(f"cannot read {chain} or {key}: {error.strerror}") from None
