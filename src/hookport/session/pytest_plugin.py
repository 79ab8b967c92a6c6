"""A pytest plugin that gives each test empty session state. Installing hookport turns it on."""

from __future__ import annotations

import os
from collections.abc import Iterator

import pytest

from hookport.session.state import TESTS_FOLDER


@pytest.fixture(autouse=True)
def hookport_session_state(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Keep the state of events from `hookport.testing` in a folder of this test's own."""
    # The folder is made on first use, so a test that keeps no state pays nothing.
    folder = tmp_path_factory.getbasetemp() / f"hookport-{os.urandom(8).hex()}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TESTS_FOLDER, str(folder))
        yield
