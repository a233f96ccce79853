"""Files that stream to the browser, however many rows they have."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain

from flask import Response, stream_with_context
from werkzeug.utils import secure_filename

FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
BLOCK_SIZE = 64 * 1024


def download(filename: str, mimetype: str, parts: Iterator[str]) -> Response:
    response = Response(stream_with_context(parts), mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=secure_filename(filename))
    return response


def csv_download(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    return download(filename, "text/csv", _csv_blocks(chain([header], rows)))


def _csv_blocks(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    block = io.StringIO()
    block.write("\ufeff")  # Without the mark, Excel reads UTF-8 as the local code page.
    writer = csv.writer(block, quoting=csv.QUOTE_ALL)
    for row in rows:
        writer.writerow(map(_cell, row))
        if block.tell() > BLOCK_SIZE:
            yield block.getvalue()
            block.seek(0)
            block.truncate()
    yield block.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        is_formula = value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r"))
        return f"'{value}" if is_formula else value  # which a spreadsheet would run
    match value:
        case bool():
            return "true" if value else "false"
        case datetime():
            return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        case list() | tuple():
            return _cell(", ".join(map(str, value)))
        case dict():
            return _cell([f"{name} = {each}" for name, each in value.items()])
    return value
