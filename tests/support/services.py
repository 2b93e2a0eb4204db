"""Long-running `allotter` commands, as child processes."""

import httpx

from allotter_services.local.child import Child
from tests.support.cli import ALLOTTER, environment


class Services:
    """Starts services, with their logs in `folder`, and kills them all when the block ends."""

    def __init__(self, settings, folder):
        self._settings = settings
        self._folder = folder
        self._children = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self._children:
            child.kill()
        for child in self._children:
            print(f"--- {child.log}\n{child.log.read_text(errors='replace')[-4000:]}")  # shown if the test fails

    def start(self, name, *arguments, settings=None, env=None):
        """A started `allotter NAME ARGUMENTS`, which may not be ready yet."""
        child = Child(
            name,
            [*ALLOTTER, name, *map(str, arguments)],
            self._folder / f"{name}-{len(self._children)}.log",
            environment(settings or self._settings, **(env or {})),
        )
        child.start()
        self._children.append(child)
        return child


def http(method, url, **options):
    """For plain HTTP. Loading the certificate authorities would cost more than the request, at every poll."""
    return httpx.request(method, url, trust_env=False, verify=False, **options)


def answers(url):
    """Whether a GET of `url` succeeds."""
    try:
        return http("GET", url).is_success
    except httpx.TransportError:
        return False
