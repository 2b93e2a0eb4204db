import json
import re
import subprocess
from pathlib import Path

import yaml

from allotter_services.gateway.tokens import Tokens
from tests.gateway.stack import token_of
from tests.support.cli import environment

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "gateway.md").read_text()


def test_the_examples_in_the_manual_run(gateway, tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.S))
    variables = environment(
        ALLOTTER_GATEWAY=gateway.url, ALLOTTER_POOL="docs", ALLOTTER_TOKEN=token_of("ops"), no_proxy="*"
    )
    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=variables, text=True)

    host, grant, preview, explanation, page, event = (
        json.loads(line.removeprefix("data: ")) for line in output.splitlines()
    )
    assert (host["type"], grant["type"]) == ("allotter.inventory.updated", "allotter.allocation.granted")
    assert (preview["data"]["outcome"], explanation["data"]["state"]) == ("queued", "granted")
    assert ([row["name"] for row in page["items"]], event) == (["train"], grant)

    tokens = Tokens(tmp_path / "tokens.yaml")
    tokens.load()
    callers = [tokens.identify(entry["token"]) for entry in yaml.safe_load(tokens.path.read_text())]
    assert [caller.may for caller in callers] == ["admin", "read", "submit", "lead", "report"]


def test_the_manual_names_every_route(gateway):
    pages = MANUAL + (DOCS / "dashboard.md").read_text()
    for path in gateway.as_().get("/openapi.json").json()["paths"]:
        assert path.replace("/v1/pools/{pool}", "POOL").removesuffix("/{name}") + "`" in pages
