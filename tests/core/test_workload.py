from allotter_services.core.state.ledger import Ledger

LESSON = 16_384


def observe(ledger, gpus, requests):
    demand = ledger.requests.read_demand({"resources": {"gpu": gpus}})
    for _ in range(requests):
        ledger.workload.observe(demand, ledger.capacity)


def test_a_steady_workload_keeps_its_weights_and_a_changed_one_does_not():
    ledger = Ledger()
    observe(ledger, 1, LESSON)
    learned = ledger.workload.common
    observe(ledger, 1, LESSON - 100)
    observe(ledger, 0.5, 100)
    assert ledger.workload.common is learned
    observe(ledger, 0.5, LESSON)
    assert ledger.workload.common[0][0] == b'{"resources":{"gpu":0.5}}'
