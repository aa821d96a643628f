"""After a bad report, the same worker process makes a good one."""

import os
import signal

import pytest

from harness import Reportq
from harness.engines import ENDLESS_JOIN, await_end, busy_engines, engines, parent
from harness.stack import Stack

# Twenty lists of 400 MB, which DataFusion builds without asking the budget.
LISTS = ", ".join(f"generate_series(value + {n}, 50000000) as l{n}" for n in range(20))


@pytest.mark.parametrize("fault", ["cancel", "crash", "memory"])
def test_a_bad_report_does_not_spoil_the_sandbox(
    stack: Stack, reportq: Reportq, fault: str
) -> None:
    sql = f"select {LISTS} from range(1)" if fault == "memory" else ENDLESS_JOIN
    reportq.define("bad", f'sql = "{sql}"')
    reportq.define("good", 'sql = "select 1 as n"')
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

    # The emulator may keep several sandboxes, and chooses among them.
    for _ in range(20):
        assert api.download(api.request("good")).split()[1] == b"1"
        if engines(worker):
            return
    pytest.fail("the worker made no further report")
