"""Running the survey on uvicorn."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from threading import Event, Thread

import uvicorn
from sqlalchemy import URL

from shortlist.runtime.errors import ShortlistError
from shortlist.survey.app import create_app
from shortlist.survey.flow import Flow
from shortlist.survey.readiness import Readiness, count_respondents
from shortlist.survey.script import Script
from shortlist.survey.store.database import Database


@dataclass(frozen=True)
class Server:
    """A survey that is being served. `url` is the respondents' link, and `stopped` is set once serving has ended."""

    url: str
    flow: Flow
    stopped: Event
    readiness: Readiness

    @property
    def preview_url(self) -> str:
        return f"{self.url}#preview={self.flow.secrets['preview']}"

    @property
    def dashboard_url(self) -> str:
        return f"{self.url}dashboard/#{self.flow.secrets['dashboard']}"

    @property
    def panel_url(self) -> str:
        """The link to give to a panel, with the placeholders that it fills in."""
        settings = self.flow.settings
        blanks = {settings.id_parameter: "PANEL_ID"} | settings.panel.parameters
        return f"{settings.address or self.url}?{'&'.join(f'{name}={blank}' for name, blank in blanks.items())}"


@contextmanager
def serving(script: Script, database_url: URL, host: str, port: int, seed: int) -> Iterator[Server]:
    """Serve in the background while the block runs, and finish the requests under way when it ends."""
    panel_key = script.settings.panel.shared_key()
    with _listen(host, port) as listener, Database(database_url, create=True) as database:
        flow = Flow(script, database, seed, panel_key)
        readiness = Readiness(database.name, count_respondents(database), flow.reworded, script.notes)
        # No access log and no forwarded addresses: a respondent's IP address is written nowhere.
        config = uvicorn.Config(
            create_app(flow),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_keep_alive=130,
            timeout_graceful_shutdown=10,
        )
        # Callers wait on an event, since a `join` that Ctrl+C interrupts makes the next one return at once.
        server, stopped = uvicorn.Server(config), Event()

        def run() -> None:
            try:
                server.run([listener])
            finally:
                stopped.set()

        thread = Thread(target=run, name="survey-server", daemon=True)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        with closing(flow.interviews):
            thread.start()
            try:
                yield Server(url, flow, stopped, readiness)
            finally:
                server.should_exit = True
                thread.join()


def _listen(host: str, port: int) -> socket.socket:
    """Connections queue from here on, so the link works as soon as it is printed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ShortlistError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
