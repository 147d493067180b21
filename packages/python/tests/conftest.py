import asyncio
import inspect
import os
import sys

import pytest
from ptc_host import Runtime

os.environ["PTC_BINARY"] = os.environ["PTC"]
# No test may export traces.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
collect_ignore = ["test_langchain.py", "test_pydantic_ai.py"] if sys.version_info < (3, 11) else []


def pytest_report_header():
    return [f"left out, since the framework needs Python 3.11: {name}" for name in collect_ignore]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test on a new event loop."""
    test = pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
        asyncio.run(asyncio.wait_for(test(**arguments), 300))
        return True


@pytest.fixture
def make():
    """Makes runtimes that are closed after the test."""
    made = []

    def make(*tools, **options):
        made.append(Runtime(tools, **options))
        return made[-1]

    yield make
    for runtime in made:
        runtime.close()
