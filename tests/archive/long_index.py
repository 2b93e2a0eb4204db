"""`make archive`: a real projector indexes a long log, and the gateway answers from that."""

import json
from contextlib import suppress

from allotter import NoSuchPool
from allotter_services.history.log_index import open_index
from allotter_services.projector.accountant.indexer import LEAST_DECISIONS
from tests.archive.pools import hosts, jobs
from tests.gateway.stack import Gateway, write_tokens
from tests.support.cli import run_cli
from tests.support.services import Services
from tests.support.waiting import wait_until

QUESTIONS = ["history job-7", "history job-6000", "history n1/gpu0", "state --at 15000"]


def test_the_gateway_answers_from_the_index_that_a_projector_keeps(pool, tmp_path):
    pool.decide(*hosts(), *jobs(0, LEAST_DECISIONS))
    answers = [pool.run(*question.split(), "--json").stdout for question in QUESTIONS]

    def indexed():
        with suppress(NoSuchPool), open_index(pool.settings) as index:
            return index.sequence >= 17_500

    with Services(pool.settings, tmp_path) as services:
        projector, gateway = services.start("projector"), Gateway(services, "--tokens", write_tokens(tmp_path / "t"))
        wait_until(indexed)
        settings = gateway.ready().settings_of("ops", pool.name)

        assert [run_cli(*it.split(), "--json", settings=settings).stdout for it in QUESTIONS] == answers
        found, tail = gateway.as_("reader", pool.name).view("mentions", name="job-7")["items"]
        assert tail["first"] - found["last"] >= LEAST_DECISIONS
        assert all(json.loads(line) for line in projector.output().splitlines())
