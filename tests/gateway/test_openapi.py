import re
import subprocess
import sys

import pytest

from tests.gateway.stack import token_of

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Made-up pool names would stop every request at the door, and short timeouts would end them before their replies.
CONFIGURATION = """
[parameters]
"path.pool" = "fuzzed"
"query.timeout" = 60
"query.at_least" = 0
"""


@pytest.mark.long
def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(gateway, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    options = {
        "--header": f"Authorization: Bearer {token_of('ops')}",
        "--checks": CHECKS,
        "--phases": "fuzzing",
        "--mode": "positive",  # inverting the recursive schemas of commands takes minutes
        "--max-examples": "10",
        "--seed": "1",
        "--suppress-health-check": "all",
        "--request-timeout": "70",
        "--exclude-operation-id": "follow_decisions",  # its answer never ends
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{gateway.url}/openapi.json"]
    command += [f"{option}={value}" for option, value in options.items()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"Tested: (\d+)", result.stdout)[1]) >= 19
    assert int(gateway.as_("ops", "fuzzed").decide("clock.tick")["id"]) > 5, "too few commands reached the allocator"
