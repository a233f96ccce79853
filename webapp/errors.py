"""The one place where a refusal or an HTTP error becomes something a person reads."""

from flask import Flask, Response, jsonify, make_response, render_template, request
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES

from models.errors import CountMoved, Refused
from webapp.replies import from_htmx, previous_page

MESSAGES = {
    404: "There is nothing here, or you may not see it.",
    500: "Something went wrong on the server. The cause is in its log.",
}


def init_errors(app: Flask) -> None:
    app.register_error_handler(Refused, _refused)
    app.register_error_handler(HTTPException, _http_error)


def _refused(error: Refused) -> Response:
    response = _reply(error.status, str(error))
    if isinstance(error, CountMoved):
        # app.js puts these into the dialog, which then asks about the new count.
        response.headers.update({"X-Counted": error.now.token, "X-Counted-Text": error.now.text})
    return response


def _http_error(error: HTTPException) -> Response:
    status = error.code or 500
    message = MESSAGES.get(status, error.description or "")
    if isinstance(error, CSRFError):
        message = "This page is out of date, so nothing was changed. Reload it and try again."
    response = _reply(status, message)
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    return response


def _reply(status: int, message: str) -> Response:
    if request.path.startswith("/api/"):
        return make_response(jsonify(detail=message), status)
    if from_htmx():
        # The page stays as it is, with what was typed into it; app.js shows the text.
        return Response(message, status, {"HX-Reswap": "none", "HX-Push-Url": "false"}, "text/plain")
    page = render_template(
        "error.html",
        # After a crash the database may be what failed, and the sidebar reads the user from it.
        frame="layout.html" if status < 500 and current_user.is_authenticated else "bare.html",
        status=status,
        heading=HTTP_STATUS_CODES.get(status, "Error").capitalize(),
        message=message,
        back=previous_page(),
    )
    return make_response(page, status)
