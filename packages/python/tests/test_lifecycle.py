"""Cancellation, crashes, forks, threads and event loops."""

import asyncio
import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ptc_host import Call, PtcError, Runtime, ToolCall, tool
from support import PATIENCE, embeds, family, have_ended, run_python, start_python, until, wait_until


async def double(n: int) -> int:
    return 2 * n


class Slow:
    """Tools that last until they are cancelled."""

    def __init__(self):
        self.started, self.stopped = threading.Event(), threading.Event()

    async def awaiting(self):
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.stopped.set()

    def blocking(self, call: Call):
        self.started.set()
        wait_until(lambda: call.cancelled)
        self.stopped.set()


def started(runtime):
    """The process that the runtime starts."""
    before = embeds(os.getpid())
    runtime.start_sync()
    (pid,) = embeds(os.getpid()) - before
    return pid


@pytest.mark.parametrize("name", ["awaiting", "blocking"])
async def test_cancelling_the_caller_stops_the_tool_first(make, name):
    slow = Slow()
    runtime = make(slow.awaiting, slow.blocking, limits={"grace": "100s"})
    running = asyncio.ensure_future(runtime.run(f"await tools.{name}()"))
    await until(slow.started.is_set)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert slow.stopped.is_set()
    assert (await runtime.run("return 1")).value == 1


@pytest.mark.parametrize(("read_only", "status"), [(True, "interrupted"), (False, "unknown")])
def test_a_timeout_cancels_the_tool(make, read_only, status):
    slow = Slow()
    step = make(tool(slow.awaiting, timeout=0.05, read_only=read_only)).run_sync("await tools.awaiting()")
    assert step.calls[0].status in (status, "not_started")
    assert slow.stopped.is_set() == slow.started.is_set()


def test_another_thread_cancels_a_session_and_gets_the_account(make):
    slow = Slow()
    session = make(double, slow.awaiting).session()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(session.run_sync, "await tools.double({ n: 1 }); await tools.awaiting()")
        assert slow.started.wait(PATIENCE)
        session.cancel()
        step = running.result(PATIENCE)
    assert (step.error.kind, [call.status for call in step.calls]) == ("aborted", ["ok", "unknown"])
    assert session.run_sync("return 1").ok


def test_a_stuck_tool_delays_neither_the_deadline_nor_the_exit():
    printed = run_python("""
        import threading, ptc_host
        stuck = ptc_host.tool(lambda: threading.Event().wait(), name="stuck", timeout=2)
        print(ptc_host.Runtime([stuck], limits={"grace": "50ms"}).run_sync("await tools.stuck()").calls[0].status)
    """)
    assert printed == "unknown"


async def test_if_ptc_dies_writes_in_flight_are_unknown_and_the_next_run_works(make):
    slow = Slow()
    runtime = make(double, slow.awaiting)
    session = runtime.scope([tool(lambda: 7, name="own")], hide=["none"]).session()
    pid = started(runtime)
    running = asyncio.ensure_future(session.run("await tools.double({ n: 1 }); await tools.awaiting()"))
    await until(slow.started.is_set)
    processes = family(pid)
    os.kill(pid, signal.SIGKILL)
    step = await running
    assert (step.error.kind, [(call.tool, call.status) for call in step.calls]) == (
        "crashed",
        [("double", "ok"), ("awaiting", "unknown")],
    )
    assert "outcome unknown: awaiting" in step.output and "signal 9" in step.output
    await until(lambda: slow.stopped.is_set() and have_ended(processes))
    assert (await session.run("return tools.double({ n: await tools.own() })")).value == 14


def test_if_ptc_dies_a_batch_still_has_results(make):
    runtime = make(tool(lambda: os.kill(pid, signal.SIGKILL) or time.sleep(1), name="crash"))
    pid = started(runtime)
    (result,) = runtime.session().execute_sync([ToolCall("a", "run_code", {"code": "await tools.crash()"})]).results
    assert (result.id, result.status, result.error.outcome_unknown) == ("a", "unknown", True)


def test_a_death_between_runs_goes_unnoticed(make):
    runtime = make(double)
    pid = started(runtime)
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert runtime.run_sync("return tools.double({ n: 1 })").value == 2


def test_if_the_host_dies_nothing_is_left_and_its_write_is_unknown(make, tmp_path):
    source = """
        import os, time, ptc_host
        def pay():
            # The forked child outlives its parent, and must not keep the parent's ptc alive.
            if not (child := os.fork()):
                sys.stdin.read()
                os._exit(0)
            print(child, flush=True)
            time.sleep(1000)
        ptc_host.Runtime([pay], storage=sys.argv[1]).session("chat").run_sync("await tools.pay()")
    """
    with start_python(source, tmp_path / "state.db", stdin=-1) as host:
        child = int(host.stdout.readline())
        processes = family(host.pid) - {child}
        assert len(processes) > 2
        host.kill()
        wait_until(lambda: have_ended(processes))
    runtime = make(tool(lambda: pytest.fail("it was repeated"), name="pay"), storage=tmp_path / "state.db")
    step = runtime.session("chat").run_sync("await tools.pay()", resume=True)
    assert not step.ok and "unknown" in step.output


@pytest.mark.parametrize("run", ["session.run_sync(code)", "asyncio.run(session.run(code))", "in_a_loop()"])
def test_ctrl_c_cancels_the_run_and_keeps_the_session(run):
    source = f"""
        import asyncio, signal, ptc_host
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def slow():
            try:
                asyncio.get_running_loop().call_later(0.1, lambda: print("started", flush=True))
                await asyncio.sleep(1000)
            finally:
                print("stopped")
        async def notebook():
            session.run_sync(code)
        def in_a_loop():
            asyncio.new_event_loop().run_until_complete(notebook())
        session, code = ptc_host.Runtime([slow]).session(), "await tools.slow()"
        session.run_sync("store('kept', 1)")
        try:
            {run}
        except KeyboardInterrupt:
            print(session.run_sync("return load('kept')").value)
    """
    with start_python(source, start_new_session=True) as host:
        assert host.stdout.readline() == "started\n"
        os.killpg(host.pid, signal.SIGINT)
        assert host.stdout.read().split() == ["stopped", "1"]


def test_ctrl_c_at_any_moment_of_a_busy_run_loses_nothing():
    printed = run_python("""
        import os, signal, threading, ptc_host
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def step(first: bool) -> str:
            if first:
                threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
            return "x" * 100_000
        session = ptc_host.Runtime([step]).session()
        session.run_sync("store('kept', 1)")
        for _ in range(10):
            try:
                session.run_sync("for (let first = true; ; first = false) await tools.step({ first })")
            except KeyboardInterrupt:
                print(session.run_sync("return load('kept')").value, end="")
    """)
    assert printed == "1" * 10


def test_forked_children_and_their_parent_all_work():
    printed = run_python("""
        import asyncio, multiprocessing, warnings, ptc_host
        warnings.simplefilter("ignore", DeprecationWarning)
        def double(n: int) -> int:
            return 2 * n
        async def in_children() -> list[int]:
            with multiprocessing.get_context("fork").Pool(2) as pool:
                return await asyncio.to_thread(pool.map, work, range(4))
        def work(n):
            return session.run_sync(f"return tools.double({{ n: {n} }})").value
        session = ptc_host.Runtime([double, in_children]).session()
        print(work(5), asyncio.run(session.run("return tools.in_children()")).value, work(6))
        print(session.run_sync("return tools.in_children()").value)
    """)
    assert printed.splitlines() == ["10 [0, 2, 4, 6] 12", "[0, 2, 4, 6]"]


def test_a_forked_child_can_use_the_loop_that_it_inherits():
    printed = run_python("""
        import asyncio, os, ptc_host
        runtime, loop = ptc_host.Runtime(), asyncio.new_event_loop()
        def show(n):
            print(loop.run_until_complete(runtime.run(f"return {n}")).value, flush=True)
        show(1)
        if not (child := os.fork()):
            show(2)
            os._exit(0)
        os.waitpid(child, 0)
        show(3)
        loop.close()
    """)
    assert printed.split() == ["1", "2", "3"]


def test_threads_and_loops_share_a_session(make):
    async def where() -> int:
        return threading.get_ident()

    session = make(tool(where, read_only=True)).session()
    code = "const all = []; for (let i = 0; i < 20; i++) all.push(await tools.where()); return [...new Set(all)]"

    def work(n):
        step = session.run_sync(code) if n % 2 else asyncio.run(session.run(code))
        return step.value == [threading.get_ident()]

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(work, range(48)))


async def test_a_thousand_runs_at_once(make):
    runtime = make(double, limits={"runs": 8})
    steps = await asyncio.gather(*(runtime.run(f"return tools.double({{ n: {n} }})") for n in range(1000)))
    assert [step.value for step in steps] == [2 * n for n in range(1000)]


def test_sub_agents_do_not_deadlock(make):
    def code(depth):
        return f"return {depth} && 1 + await tools.{('blocking', 'awaiting', 'stalling')[depth % 3]}({{ depth: {depth - 1} }})"

    def blocking(depth: int) -> int:
        return runtime.run_sync(code(depth)).value

    async def awaiting(depth: int) -> int:
        return (await runtime.run(code(depth))).value

    async def stalling(depth: int) -> int:
        return runtime.run_sync(code(depth)).value

    runtime = make(blocking, awaiting, stalling, limits={"runs": 1})
    assert runtime.run_sync(code(4)).value == 4


async def test_closing_ends_runs_and_processes():
    slow = Slow()
    runtime = Runtime([slow.awaiting])
    pid = started(runtime)
    async with runtime:
        running = asyncio.ensure_future(runtime.run("await tools.awaiting()"))
        await until(slow.started.is_set)
        processes = family(pid)
    assert (await running).calls[0].status == "unknown"
    await until(lambda: slow.stopped.is_set() and have_ended(processes))
    with pytest.raises(PtcError, match="closed"):
        await runtime.run("1")


def test_a_runtime_that_is_dropped_ends_its_process():
    runtime = Runtime([double])
    pid = started(runtime)
    runtime.run_sync("await tools.double({ n: 1 })")
    del runtime
    gc.collect()
    wait_until(lambda: have_ended({pid}))
