import logging

from tests.chaos.run import kinds_of_fault, run_chaos


def test_no_fault_loses_or_doubles_a_decision(tmp_path, caplog):
    caplog.set_level(logging.CRITICAL, "aiokafka")  # its retries would bury a failure

    outcome = run_chaos(tmp_path, brokers=1, faults=len(kinds_of_fault(1)), seed=1)

    assert outcome.inside_transactions >= 3
    assert outcome.aborted_records > 0
    assert outcome.decisions > outcome.acknowledged > 0
