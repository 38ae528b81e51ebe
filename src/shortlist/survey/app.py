"""The survey's HTTP interface."""

import asyncio
import logging
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from hmac import compare_digest
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shortlist.survey.dashboard import dashboard_page, download
from shortlist.survey.flow import Arrival, Flow, UnknownTokenError
from shortlist.survey.store.tables import kept
from shortlist.survey.tasks.base import AnswerError

LARGEST_BODY = 256 * 1024

# Requests mostly wait for the disk. The slower it is, the more of them must share each flush.
_REQUESTS_AT_ONCE = 200
_STATIC = Path(__file__).parent / "static"
# Brackets mean that a panel left its placeholder unfilled, which would make everyone the same person.
_PANEL_ID = re.compile(r"[^\x00-\x1f\x7f{}\[\]]{1,200}")
_HEADERS = {
    b"content-security-policy": b"default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"x-robots-tag": b"noindex",
    b"cache-control": b"no-store",
}
_REVALIDATE = {"cache-control": "no-cache"}

Count = Annotated[int, Field(ge=1, lt=2**31, strict=True)]
Body = TypeVar("Body", bound=BaseModel)


class Visit(BaseModel):
    """`link` holds the parameters of the link by which the person came."""

    nonce: str = Field(pattern=r"^[0-9a-f]{32}$")
    link: dict[str, str] = {}
    language: str = ""


class Submission(BaseModel):
    page: Count
    answer: Any


class Draft(Submission):
    revision: Count


def create_app(flow: Flow) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(_SafeHeaders)
    app.mount("/static", _Scripts(directory=_STATIC))
    for error, status in ((AnswerError, 422), (UnknownTokenError, 401), (ClientDisconnect, 400)):
        app.add_exception_handler(error, _refusing_with(status))
    app.add_exception_handler(SQLAlchemyError, _not_saved)
    _add_survey(app, flow)
    _add_dashboard(app, flow)
    return app


def _add_survey(app: FastAPI, flow: Flow) -> None:
    script, threads = flow.script, ThreadPoolExecutor(_REQUESTS_AT_ONCE, "survey-request")

    async def reply(work: Callable[..., Any], *arguments: Any) -> Response:
        result = await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
        return Response(to_json(result), media_type="application/json")

    @app.api_route("/", methods=["GET", "HEAD"])
    async def shell() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/words")
    async def words(languages: str = "") -> Response:
        language = script.language_for(languages.split(","))
        study = {"title": script.title(language), "panel_parameter": script.settings.panel_parameter}
        return JSONResponse(study | {"language": language, "words": script.words[language]})

    @app.post("/api/start")
    async def start(request: Request) -> Response:
        return await reply(flow.start, _arrival(flow, await _body(request, Visit)))

    @app.post("/api/answer")
    async def answer(request: Request) -> Response:
        sent = await _body(request, Submission)
        return await reply(flow.answer, _token(request), sent.page, sent.answer)

    @app.post("/api/draft")
    async def draft(request: Request) -> Response:
        sent = await _body(request, Draft)
        return await reply(flow.save_draft, _token(request), sent.page, sent.revision, sent.answer)

    @app.get("/picture")
    async def picture(name: str) -> Response:
        if name not in script.pictures:
            raise HTTPException(404)
        # An SVG may carry a script, which would otherwise run for anyone who opens the picture itself.
        headers = {"content-security-policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"}
        return FileResponse(script.pictures[name], headers=headers | {"cache-control": "max-age=3600"})

    @app.get("/health")
    def health() -> Response:
        flow.database.read(select(kept.c.name).limit(1))
        return JSONResponse({"status": "ok"})


def _add_dashboard(app: FastAPI, flow: Flow) -> None:
    @app.get("/dashboard/{secret}/")
    def dashboard(secret: str) -> Response:
        _require_secret(flow, "dashboard", secret)
        return HTMLResponse(dashboard_page(flow))

    @app.get("/dashboard/{secret}/{name}")
    def table(secret: str, name: str, preview: bool = False) -> Response:
        _require_secret(flow, "dashboard", secret)
        if (content := download(flow.database, name, preview)) is None:
            raise HTTPException(404, "Nobody has finished with answers for this table yet.")
        media_type = "application/zip" if name.endswith(".zip") else "text/csv"
        return Response(content, headers={"content-disposition": "attachment"}, media_type=media_type)


def _require_secret(flow: Flow, name: str, given: str) -> None:
    if not compare_digest(given.encode(), flow.secrets[name].encode()):
        raise HTTPException(404)


def _arrival(flow: Flow, visit: Visit) -> Arrival:
    settings, link = flow.settings, visit.link
    if preview := "preview" in link:
        _require_secret(flow, "preview", link["preview"])
    panel_id = link.get(settings.panel_parameter, "").strip() or None
    if panel_id and not _PANEL_ID.fullmatch(panel_id):
        raise HTTPException(400, "The link's panel id is too long, or its placeholder was not filled in.")
    if not panel_id and settings.needs_panel_id and not preview:
        raise HTTPException(400, f"The link has no {settings.panel_parameter}.")
    condition = link.get("condition") if preview else None
    if condition is not None and condition not in settings.conditions:
        raise HTTPException(400, "The study has no such condition.")
    return Arrival(panel_id, visit.nonce, flow.script.language_for([visit.language]), preview, condition)


def _token(request: Request) -> str:
    return request.headers.get("survey-token", "")


async def _body(request: Request, form: type[Body]) -> Body:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_BODY:
            raise HTTPException(413, f"A request may hold {LARGEST_BODY:,} bytes at most.")
    try:
        return form.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        raise HTTPException(400, f"{'.'.join(map(str, fault['loc']))[:100] or 'body'}: {fault['msg']}.") from None


def _refusing_with(status: int) -> Any:
    async def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, status)

    return refuse


async def _not_saved(_: Request, error: Exception) -> Response:
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    logging.getLogger(__name__).error("The database failed, and a respondent was asked to wait: %s", cause)
    return JSONResponse({"detail": "The database is not available. Send the request again."}, 503)


class _Scripts(StaticFiles):
    """Browsers check for a newer script on each visit, so that an upgrade never meets an old one."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_REVALIDATE)
        return response


class _SafeHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list((_HEADERS | dict(message["headers"])).items())
            await send(message)

        await self.app(scope, receive, send_with_headers)
