import asyncio

import pytest

from allotter.errors import Unreachable
from allotter_services.agent.reporter import Reporter
from tests.support.waiting import eventually


class Recorder:
    def __init__(self):
        self.cores, self.sent, self.down = 4, [], False
        self.reporter = Reporter(lambda: {"name": "n1", "resources": {"cpu": self.cores}}, self._send, 60)

    async def _send(self, command, changed, confirm):
        if self.down:
            raise Unreachable("no broker")
        self.sent.append(command["data"]["resources"]["cpu"])


async def test_a_report_is_sent_at_start_on_change_and_as_a_heartbeat():
    recorder, sent_by = Recorder(), {}
    for now, recorder.cores in {0: 4, 10: 4, 20: 8, 79: 8, 80: 8}.items():
        await recorder.reporter.report_if_due(now)
        sent_by[now] = len(recorder.sent)
    assert sent_by == {0: 1, 10: 1, 20: 2, 79: 2, 80: 3}


async def test_a_report_that_may_have_arrived_is_corrected_at_once():
    recorder = Recorder()
    await recorder.reporter.report_if_due(0)
    recorder.cores, recorder.down = 8, True
    with pytest.raises(Unreachable):
        await recorder.reporter.report_if_due(1)
    recorder.cores, recorder.down = 4, False
    await recorder.reporter.report_if_due(2)
    assert recorder.sent == [4, 4]


async def test_an_outage_is_outlasted():
    recorder = Recorder()
    recorder.down = True
    running = asyncio.create_task(recorder.reporter.run(0.01))
    await eventually(lambda: recorder.reporter.trouble == "no broker")
    recorder.down = False
    await eventually(lambda: recorder.reporter.trouble is None)
    running.cancel()
    assert recorder.sent == [4]
