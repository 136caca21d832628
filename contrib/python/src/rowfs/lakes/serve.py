"""The programs rowfs-lance, rowfs-paimon and rowfs-hudi, which only the rowfs command starts."""

import hashlib
import importlib
import os
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import NoReturn

from . import S3, Refusal, Request, Table, Unit, wire


def _failure(error: BaseException) -> wire.Json:
    message = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
    return {"error": message.replace("\0", "").encode(errors="replace").decode()}


def _open(name: str, asked: wire.Json) -> Table:
    if asked["protocol"] != wire.PROTOCOL:
        raise Refusal(
            f"{sys.argv[0]} does not suit this version of rowfs; "
            f"install one that does with: pip install 'rowfs[{name}]=={asked['rowfs']}'"
        )
    try:
        module = importlib.import_module(f"{__package__}.{name}")
    except ModuleNotFoundError as error:
        raise Refusal(
            f"{sys.argv[0]} lacks the module {error.name}; "
            f"install it with: {sys.executable} -m pip install 'rowfs[{name}]'"
        ) from error
    s3 = S3(**asked["s3"]) if "s3" in asked else None
    table: Table = module.Connector(Request(asked["uri"], asked.get("as_of"), s3))
    return table


def _describe(table: Table) -> wire.Json:
    def digest(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    return {
        "version": table.version,
        "units": [[unit.name, digest(unit.fingerprint), unit.size] for unit in table.units],
        "has_lasting_ids": table.has_lasting_ids,
        "places": list(table.places),
    }


def _send_rows(table: Table, unit: Unit, channel: socket.socket) -> None:
    with channel:
        try:
            rows = table.read(unit)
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


def serve(name: str) -> NoReturn:
    if not stat.S_ISSOCK(os.fstat(0).st_mode):
        sys.exit(f"rowfs-{name} is started by rowfs itself; try: rowfs mount TABLE MOUNTPOINT")
    # Programs that a connector starts must not read from the command, nor keep it waiting.
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        table = _open(name, wire.receive(control))
    except Exception as error:
        wire.send(control, _failure(error))
        sys.exit(1)

    try:
        wire.send(control, _describe(table))
        pool = ThreadPoolExecutor(table.threads)
        for number, channel in wire.wanted_units(control):
            pool.submit(_send_rows, table, table.units[number], channel)
    finally:
        table.close()
    os._exit(0)  # without waiting for reads that the command has given up


def lance() -> NoReturn:
    serve("lance")


def paimon() -> NoReturn:
    serve("paimon")


def hudi() -> NoReturn:
    serve("hudi")
