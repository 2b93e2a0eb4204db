import pytest

from allotter import AllotterError
from allotter_services.gateway.tokens import Tokens

SECRET = "0123456789012345678"
OPS = f"- name: ops\n  token: {SECRET}\n  may: admin\n"


def read(tmp_path, content):
    path = tmp_path / "tokens.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    tokens = Tokens(path)
    tokens.load()
    return tokens


@pytest.mark.parametrize("text", [OPS, "\ufeff" + OPS.replace("\n", "\r\n"), f"# Our tokens\n---\n\n{OPS}\n\n"])
def test_a_token_of_digits_identifies_its_caller_however_the_file_was_saved(tmp_path, text):
    assert read(tmp_path, text).identify(SECRET).source == "/gateway/ops"


@pytest.mark.parametrize("offered", ["", SECRET[:-1], SECRET + "9", "é" * 19, "ops"])
def test_nothing_but_the_whole_token_identifies_a_caller(tmp_path, offered):
    assert read(tmp_path, OPS).identify(offered) is None


def test_two_tokens_may_share_a_name_so_that_one_can_replace_the_other(tmp_path):
    tokens = read(tmp_path, OPS + OPS.replace(SECRET, "n" * 16))
    assert tokens.identify(SECRET).source == tokens.identify("n" * 16).source == "/gateway/ops"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "should be a YAML list"),
        ("[]", "should be a YAML list"),
        (f"ops: {SECRET}", "should be a YAML list"),
        (f"- {SECRET}", "line 1: an entry should have"),
        (f"{OPS}- {{token: {SECRET}", "line 4: not valid YAML"),
        (OPS.encode("utf-16"), "not UTF-8"),
        (OPS + OPS.replace("ops", "ci"), "line 4: an earlier entry has the same token"),
        (OPS + OPS.replace("- ", "  "), "line 1: it gives a field twice"),
        (OPS.replace(SECRET, "short"), "`token` should be 16 to"),
        (OPS.replace("admin", SECRET), "`may`: Input should be 'read', 'submit', 'lead', 'admin' or 'report'"),
        (OPS.replace("ops", "a/b"), "`name`"),
        (f"{OPS}  {SECRET}: x", "unknown field"),
        (f"{OPS}  pools:", "`pools`: Input should be a valid list"),
        (OPS.replace("admin", "submit"), "needs the `queues`"),
        (OPS.replace("admin", "lead"), "needs the `queues`"),
        (f"{OPS}  host: n1", "only with 'may: report'"),
        (f"{OPS}  queues: [research]", "only with 'may: submit'"),
    ],
)
def test_a_fault_is_named_without_quoting_a_token(tmp_path, text, cause):
    with pytest.raises(AllotterError) as caught:
        read(tmp_path, text)
    assert cause in str(caught.value)
    assert "tokens.yaml" in str(caught.value)
    assert SECRET not in str(caught.value)
