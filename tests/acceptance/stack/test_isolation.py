"""After a bad report, the same worker process makes a good one."""

import os
import signal

import pytest

from harness import Reportq, eventually
from harness.engines import ENDLESS_JOIN, await_end, busy_engines, engines, is_alive, parent
from harness.stack import Stack

# Twenty lists of 400 MB, which DataFusion builds without asking the budget.
LISTS = ", ".join(f"range(value + {n}, 50000000) as l{n}" for n in range(20))


@pytest.mark.parametrize("fault", ["cancel", "crash", "memory"])
def test_a_bad_report_does_not_spoil_the_sandbox(
    stack: Stack, reportq: Reportq, fault: str
) -> None:
    sql = f"select {LISTS} from range(1)" if fault == "memory" else ENDLESS_JOIN
    reportq.define("bad", f'sql = "{sql}"')
    reportq.define("good", 'sql = "select max(value % 7) as n from range(20000000)"')
    stack.publish(reportq)
    api = stack.api()
    hashcode = api.request("bad")
    [engine] = busy_engines(os.getpid())
    worker = parent(engine)

    if fault == "cancel":
        api.json("POST", f"/reports/{hashcode}/cancel")
    elif fault == "crash":
        os.kill(engine, signal.SIGABRT)

    report = api.wait(hashcode)
    code = {"cancel": None, "crash": "internal", "memory": "out_of_memory"}[fault]
    assert ((report.get("error") or {}).get("code"), report["attempts"]) == (code, 1)
    await_end([engine])

    def has_returned() -> bool:
        held = "ApproximateNumberOfMessagesNotVisible"
        queue = sqs.get_queue_attributes(QueueUrl=stack.ids["JobsQueue"], AttributeNames=[held])
        return bool(queue["Attributes"][held] == "0")

    # Until then, the next report would start another sandbox.
    sqs = stack.emulator.client("sqs")
    eventually(has_returned, "the invocation to return")
    assert is_alive(worker)

    # The emulator may keep several sandboxes, and only reports that overlap reach them all.
    for _ in range(20):
        for good in [api.request("good", user=user) for user in "abcd"]:
            assert api.download(good).split()[1] == b"6"
        if engines(worker):
            return
    pytest.fail("the worker made no further report")
