import pytest
from typer.testing import CliRunner

from allotter.errors import AllotterError
from allotter_services.cli.main import app
from tests.history.logs import THREE_JOBS_ON_TWO_GPUS, decided, envelopes, write


@pytest.fixture
def allotter():
    """Runs a command in this process, which spares loading the matcher each time."""

    def run(*arguments, status=0, env=None):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def failure(allotter):
    """The one line that a command fails with."""

    def run(*arguments, **options):
        with pytest.raises(AllotterError) as raised:
            allotter(*arguments, **options)
        return str(raised.value)

    return run


@pytest.fixture
def commands():
    return envelopes(THREE_JOBS_ON_TWO_GPUS)


@pytest.fixture
def decisions():
    return decided(THREE_JOBS_ON_TWO_GPUS)


@pytest.fixture
def commands_file(tmp_path):
    return write(tmp_path / "commands.jsonl", THREE_JOBS_ON_TWO_GPUS)


@pytest.fixture
def decisions_file(tmp_path, decisions):
    return write(tmp_path / "decisions.jsonl", decisions)
