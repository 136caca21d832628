"""The rows for the commands that copy out, describe, check, tidy and upload a catalog."""

from dataclasses import replace
from functools import partial

from .. import sharing
from ..link import BUCKET, UPLOADS, Link
from .common import (
    ADD_DIRECTORY,
    ADD_TAR,
    BLOBS,
    CLEAR,
    FIND,
    INDEX_TAR,
    PACK,
    SAME_FILE,
    SQL,
    TAR,
    UPDATE,
    counts,
    ends_with,
    lines,
    on_rows,
    row,
    says,
)
from .job import Job

COMMITS = "$(($files / 50 + 1))"
HISTORY = f"(echo 'CREATE TABLE t (a);'; seq -f 'INSERT INTO t VALUES (%g);' {COMMITS})"
NAMES = "sed 's|.* |t/|' data/files.txt"
SAME_BYTES = f"tar -xOf {TAR} | cmp - output; " + says("wc -c <output", "$bytes")
SAME_TREE = "diff -r out data/loose"
A_THIRD = counts("$((($files + 2) / 3))")
UPLOADED = f"[ $(du -sb {UPLOADS} | cut -f 1) -gt $bytes ]"
RCLONE_UPLOAD = (
    "rclone copy --config= --s3-provider=Other --s3-endpoint=$endpoint --s3-env-auth"
    " --s3-no-check-bucket --s3-no-head --s3-disable-checksum --ignore-checksum --no-check-dest"
    " --s3-upload-cutoff=16M --s3-chunk-size=16M --s3-upload-concurrency=16 --transfers=16"
    " --multi-thread-streams=0"
    f" --skip-links --include=/db --include=/db.packs/** . :s3:{BUCKET}/$run"
)
KEEPING = {
    "cat": row(
        "`rowfs cat` of one file",
        {
            "rowfs": Job("rowfs cat db t/$one", SAME_FILE, ADD_TAR),
            "tar": Job(f"tar -xOf {TAR} --occurrence $one", SAME_FILE),
        },
    ),
    "cat-all": row(
        "`cat` of every file",
        {
            "rowfs": Job("xargs -a names rowfs cat db", SAME_BYTES, f"{ADD_TAR}; {NAMES} >names"),
            "tar": Job(f"tar -xOf {TAR}", SAME_BYTES),
        },
    ),
    "export": row(
        "`rowfs export`, beside `tar -x`",
        {
            "rowfs": Job("rowfs export db t out", SAME_TREE, ADD_TAR, "rm -rf out"),
            "tar": Job(f"tar -xf {TAR} -C out", SAME_TREE, reset="rm -rf out; mkdir out"),
        },
        light=False,
    ),
    "info": on_rows(
        "`info` of a catalog",
        {
            "rowfs": Job("rowfs info --format=csv db", "grep -qw $rows output"),
            "sqlite3": Job(
                "sqlite3 db .schema 'SELECT count(*), sum(length) FROM t'", "grep -qw $rows output"
            ),
        },
    ),
    "log": row(
        "`log`, a commit for every 50 files",
        {
            "rowfs": Job(
                "rowfs log --format=csv db", lines(f"{COMMITS} + 2"), f"{HISTORY} | rowfs sql db"
            ),
            "sqlite3": Job(
                f"{SQL['sqlite3']} \"SELECT a, datetime(a, 'unixepoch'), 'sql' FROM t\"",
                lines(f"{COMMITS} + 1"),
                f"{HISTORY} | sqlite3 -cmd 'PRAGMA synchronous = OFF' db",
            ),
        },
    ),
    "changes": on_rows(
        "`changes`, a tenth of the rows",
        {
            name: Job(command, lines("$rows / 10 + 1"), f"{SQL[name]} '{UPDATE}'")
            for name, command in {
                "rowfs": "rowfs changes --format=csv db t --since=1",
                "sqlite3": f"{SQL['sqlite3']} \"SELECT id, 'updated', 2 FROM t WHERE score = -1\"",
            }.items()
        },
    ),
    "verify": row(
        "`rowfs verify --deep` of packs",
        {
            "rowfs": Job("rowfs verify --deep db", counts("$files"), f"{PACK}; sync"),
            "cksum": Job(f"cksum {TAR}", lines("1")),
        },
    ),
    "verify-objects": row(
        "`verify` of a directory; limit `find` and SQLite's own check",
        {
            "rowfs": Job("rowfs verify db", counts("$files"), ADD_DIRECTORY),
            "ceiling": Job(
                f"{FIND} && sqlite3 db 'PRAGMA integrity_check'", ends_with("ok"), ADD_DIRECTORY
            ),
        },
    ),
    "compact": row(
        "`compact` with a third left, beside `VACUUM`",
        {
            "rowfs": Job(
                "rowfs compact db",
                f"{A_THIRD}; rowfs gc db --keep=0s; rowfs verify --deep db;"
                " [ $(cat db.packs/* | wc -c) -lt $(($bytes * 9 / 10)) ]",
                reset=f"{PACK}; rowfs sql db 'DELETE FROM t WHERE _rowid % 3 > 0'",
            ),
            "sqlite3": Job(
                "sqlite3 db VACUUM",
                A_THIRD,
                reset=f"cp {BLOBS} db;"
                " sqlite3 db 'PRAGMA secure_delete = OFF' 'DELETE FROM t WHERE id % 3 > 0'",
            ),
        },
        "tar",
        "sqlite",
    ),
    "gc": row(
        "`gc` of every row and pack; limit `rm` and a `DELETE`",
        {
            "rowfs": Job(
                "rowfs gc db --keep=0s",
                says("find . -path './db.packs/*' -type f", ""),
                reset=f"{PACK}; rowfs sql db 'DELETE FROM t'",
            ),
            "ceiling": Job(
                "sqlite3 db 'DELETE FROM t WHERE path NOT NULL' && rm db.pack",
                counts("0"),
                reset=f"{CLEAR}; {INDEX_TAR}; cp {TAR} db.pack",
            ),
        },
    ),
    "publish": row(
        "`publish` of a catalog and its packs, over the link",
        {
            "rowfs": Job(
                f"rowfs publish db s3://{BUCKET}/$run.rowfs", UPLOADED, PACK, f"rm -f {UPLOADS}/*"
            ),
            "rclone": Job(RCLONE_UPLOAD, UPLOADED, PACK, f"rm -f {UPLOADS}/*"),
        },
        light=False,
    ),
    "share-some": replace(
        row(
            "`share` of one file in 50, over TLS",
            {
                "rowfs": partial(sharing.share_with_rowfs, one_in=50),
                "boto3": partial(sharing.share_with_boto3, one_in=50),
            },
            light=False,
        ),
        link=Link(tls=True),
    ),
}
