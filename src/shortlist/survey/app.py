"""The survey's HTTP interface."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shortlist.study.texts import in_language
from shortlist.survey.dashboard import dashboard_page, download
from shortlist.survey.flow import Flow, UnknownTokenError
from shortlist.survey.languages import language_name
from shortlist.survey.links import InUseError, LinkError, UsedUpError
from shortlist.survey.panels import PanelUnreachableError, are_same
from shortlist.survey.store.tables import kept
from shortlist.survey.tasks.base import AnswerError

LARGEST_BODY = 256 * 1024

# Requests mostly wait for the disk. The slower it is, the more of them must share each flush.
_REQUESTS_AT_ONCE = 200
_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    b"content-security-policy": b"default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"x-robots-tag": b"noindex",
    b"cache-control": b"no-store",
}
_REFUSALS = {
    ClientDisconnect: 400,
    LinkError: 400,
    UnknownTokenError: 401,
    InUseError: 409,
    UsedUpError: 410,
    AnswerError: 422,
}
_REVALIDATE = {"cache-control": "no-cache"}

Count = Annotated[int, Field(ge=1, lt=2**31, strict=True)]
Body = TypeVar("Body", bound=BaseModel)


class Speech(BaseModel):
    language: str = ""


class Visit(Speech):
    """`query` is what follows the question mark of the link, just as it came, since a signature covers that."""

    nonce: str = Field(pattern=r"^[0-9a-f]{32}$")
    query: str = ""


class Submission(BaseModel):
    page: Count
    answer: Any


class Draft(Submission):
    revision: Count


def create_app(flow: Flow) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(_SafeHeaders)
    app.mount("/static", _Scripts(directory=_STATIC))
    for error, status in _REFUSALS.items():
        app.add_exception_handler(error, _refusing_with(status))
    for failure in (SQLAlchemyError, PanelUnreachableError):
        app.add_exception_handler(failure, _asking_to_wait)
    _add_survey(app, flow)
    _add_dashboard(app, flow)
    return app


def _add_survey(app: FastAPI, flow: Flow) -> None:
    script, threads = flow.script, ThreadPoolExecutor(_REQUESTS_AT_ONCE, "survey-request")
    language_names = {language: language_name(language) for language in script.words}

    async def reply(work: Callable[..., Any], *arguments: Any) -> Response:
        result = await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
        return Response(to_json(result), media_type="application/json")

    @app.api_route("/", methods=["GET", "HEAD"])
    async def shell() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/words")
    async def words(languages: str = "") -> Response:
        language = script.language_for(languages.split(","))
        return JSONResponse(
            {
                "title": script.title(language),
                "logo": script.settings.logo,
                "privacy_url": in_language(script.settings.privacy_url, language),
                "panel_parameter": script.settings.id_parameter,
                "language": language,
                "languages": language_names,
                "words": script.words[language],
            }
        )

    @app.post("/api/start")
    async def start(request: Request) -> Response:
        visit = await _body(request, Visit)
        return await reply(flow.start, visit.query, visit.nonce, visit.language)

    @app.post("/api/language")
    async def language(request: Request) -> Response:
        return await reply(flow.switch_language, _token(request), (await _body(request, Speech)).language)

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
    """The secret stands after the # of the link, which no browser sends. The page's script passes it in a header."""

    def require_secret(request: Request) -> None:
        if not are_same(_token(request), flow.secrets["dashboard"]):
            raise HTTPException(401, "This link does not work. Use the whole dashboard link that `serve` prints.")

    @app.get("/dashboard/")
    async def shell() -> Response:
        return FileResponse(_STATIC / "dashboard.html")

    @app.get("/dashboard/figures", dependencies=[Depends(require_secret)])
    def figures() -> Response:
        return HTMLResponse(dashboard_page(flow))

    @app.get("/dashboard/files/{name}", dependencies=[Depends(require_secret)])
    def table(name: str, preview: bool = False) -> Response:
        if (content := download(flow, name, preview)) is None:
            raise HTTPException(404, "There are no answers for this file yet.")
        media_type = "application/zip" if name.endswith(".zip") else "text/csv"
        return Response(content, headers={"content-disposition": "attachment"}, media_type=media_type)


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


async def _asking_to_wait(_: Request, error: Exception) -> Response:
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    failed = "The database" if isinstance(error, SQLAlchemyError) else "The panel"
    logging.getLogger(__name__).error("%s failed, and a respondent was asked to wait: %s", failed, cause)
    return JSONResponse({"detail": f"{failed} is not available. Send the request again."}, 503)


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
