"""What a connector answers to the command: first the table's fragments, then their rows."""

import hashlib
import importlib
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import NoReturn

from . import S3, Fragment, Refusal, Request, Table, buckets, wire


def _failure(error: BaseException) -> wire.Json:
    message = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
    return {"error": message.replace("\0", "").encode(errors="replace").decode()}


def _open(name: str, asked: wire.Json) -> Table:
    install = f"{sys.executable} -m pip install './contrib/python[{name}]'"
    if asked["protocol"] != wire.PROTOCOL:
        raise Refusal(
            f"rowfs-{name} does not suit rowfs {asked['rowfs']}; "
            f"in that version's source tree, run: {install}"
        )
    try:
        module = importlib.import_module(f"{__package__}.{name}")
    except ModuleNotFoundError as error:
        raise Refusal(
            f"rowfs-{name} lacks the module {error.name}, which comes with rowfs[{name}]; "
            f"in rowfs's source tree, run: {install}"
        ) from error
    s3 = S3(**asked["s3"]) if "s3" in asked else None
    table: Table = module.Connector(Request(buckets.as_s3(asked["uri"]), asked.get("as_of"), s3))
    return table


def _describe(table: Table) -> wire.Json:
    def digest(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    return {
        "version": table.version,
        "units": [
            [fragment.name, digest(fragment.fingerprint), fragment.size]
            for fragment in table.fragments
        ],
        "has_lasting_ids": table.has_lasting_ids,
        "places": list(table.external_uris),
    }


def _send_rows(table: Table, uri: str, fragment: Fragment, channel: socket.socket) -> None:
    with channel:
        try:
            rows = buckets.as_given(table.read(fragment), uri)
            head = {"parquet": asdict(rows.parquet)} if rows.parquet else {}
            wire.send_schema(channel, rows.schema, head)
            for batch in rows.batches:
                # The command reads buffers by the schema alone.
                if not batch.schema.equals(rows.schema):
                    raise TypeError(f"a batch has the schema {batch.schema}, not {rows.schema}")
                wire.send_batch(channel, batch)
            wire.send(channel, {"notes": list(dict.fromkeys(table.notes))})
        except BaseException as error:  # a panic in a Rust library is no Exception
            wire.send(channel, _failure(error))


def answer(name: str, control: socket.socket) -> NoReturn:
    try:
        asked = wire.receive(control)
        table = _open(name, asked)
    except BaseException as error:
        wire.send(control, _failure(error))
        sys.exit(1)

    try:
        wire.send(control, _describe(table))
        pool = ThreadPoolExecutor(table.threads)
        for number, channel in wire.wanted_fragments(control):
            pool.submit(_send_rows, table, asked["uri"], table.fragments[number], channel)
    finally:
        table.close()
    os._exit(0)  # without waiting for reads that the command has given up
