"""Where the API server is and how to sign in, from a kubeconfig or the pod's service account."""

from pathlib import Path

import httpx2
import msgspec
import yaml
from lightkube import ConfigError, KubeConfig
from lightkube.config.client_adapter import user_auth, verify_cluster
from lightkube.config.models import User

from allotter import AllotterError

_FAULTS = (ConfigError, OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError)


class Access:
    def __init__(self, kubeconfig: Path | None) -> None:
        try:
            config = (KubeConfig.from_file(kubeconfig) if kubeconfig else KubeConfig.from_env()).get()
            assert config is not None
            self._user = config.user or User()
            if self._user.token_file:
                self._user.token_file = str(config.abs_file(self._user.token_file))
            self.server = config.cluster.server.rstrip("/")
            self.tls = verify_cluster(config.cluster, self._user, config.abs_file)
        except _FAULTS as error:
            raise AllotterError(f"cannot use {kubeconfig or 'the kubeconfig'}: {_cause(error)}") from None

    async def headers(self) -> dict[str, str]:
        """Fresh credentials: a token's file is read again, and a plugin is run again."""
        try:
            if (auth := user_auth(self._user)) is None:
                return {}
            signed = await anext(auth.async_auth_flow(httpx2.Request("GET", self.server)))
        except _FAULTS as error:
            raise AllotterError(f"cannot get credentials for {self.server}: {_cause(error)}") from None
        return {"Authorization": signed.headers["Authorization"]}


def _cause(error: Exception) -> str:
    """YAML's own message quotes the line, which may hold a token."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1} is not YAML"
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    if isinstance(error, TypeError | AttributeError | msgspec.ValidationError | yaml.YAMLError):
        return "it is not in the form of a kubeconfig"
    return str(error)
