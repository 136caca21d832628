"""The manual's examples that a shell can both set up and check, beside the samples of manual.py."""

import pytest
from support.manual import Example, buckets, samples, shell
from support.servers import minio_client, minio_env

pytestmark = pytest.mark.once

NO_CATALOG = "rm -r data.rowfs*"
MOUNTED = "rowfs mount data.rowfs mnt"
REMOTE = (
    "rowfs add c.rowfs train s3://bucket/train-0.parquet --cache-dir other; rowfs mount c.rowfs mnt"
)
PUBLISHED = "rowfs publish data.rowfs s3://bucket/data.rowfs"
NAMED_FILES = (
    f"{NO_CATALOG}; mkdir files; cp -r labels files/train; rowfs add data.rowfs photos files"
)
TRAIN_BY_PARTS = (
    "rowfs export data.rowfs train got; diff -r pictures got; test $(wc -l < tasks) = 2"
)

# `prints LINE COMMAND...` checks that one of the lines that the command prints matches.
PRELUDE = """
prints() { "${@:2}" > printed; grep -Ex -- "$1" printed; }
value() { rowfs sql "$1" "$2" --format csv | tail -n +2; }
"""

# Each is what comes before the example, the example, and the checks. Its output is in `out`.
CASES = [
    (
        "",
        Example("README.md", "--from webdataset"),
        """test $(find classes -type f | wc -l) = 4
        for n in 0 1 2 3; do cmp classes/*/$n.jpg pictures/$n.jpg; done
        test -f classes/3/0.jpg""",
    ),
    (
        """sqlite3 app.db "CREATE TABLE attachments (id INTEGER PRIMARY KEY, content BLOB);
            INSERT INTO attachments VALUES (7, readfile('pictures/7.jpg'))" """,
        Example("README.md", "app.db"),
        'test "$(cat out)" = 7.jpg; test -z "$(ls app)"',
    ),
    (
        f"""{PUBLISHED}
        srun() {{ "${{@:2}}"; }}
        printf '#!/bin/sh\\necho "$1"; cp -r "$1/photos" got' > train; chmod +x train
        export TMPDIR=$PWD""",
        Example("docs/containers.md", "srun"),
        'diff -r pictures got; test -z "$(ls "$(cat out)")"',
    ),
    (
        "",
        Example("docs/containers.md", "tar -cf"),
        'test -z "$(ls mnt)"; tar -xf photos.tar -C mnt; diff -r pictures mnt',
    ),
    (
        """echo 'import shutil, sys; shutil.copytree(sys.argv[2], "got")' > train.py""",
        Example("man/rowfs-run.1.scd", "rowfs run"),
        'diff -r pictures got; diff -r pictures copy; test -z "$(ls train)"',
    ),
    (
        "",
        Example("docs/history.md", "--at 12"),
        "grep -x ' *64' out; grep -x 63.jpg out; test $(ls mnt/photos | wc -l) = 64",
    ),
    (
        "",
        Example("docs/history.md", "table_changes"),
        f"{MOUNTED}; diff <(ls -v mnt/new) <(seq -f %g.jpg 64 127)",
    ),
    (
        "",
        Example("docs/paths.md", "caption="),
        """rowfs cat c.rowfs photos/0003/0.jpg | cmp - pictures/0.jpg
        prints 'picture 1' rowfs cat c.rowfs photos/0004/1.txt""",
    ),
    (
        "rowfs add c.rowfs photos train-0.parquet",
        Example("docs/paths.md", "ORDER BY name"),
        "rowfs export c.rowfs cats cats; diff -r labels/3 cats",
    ),
    (NO_CATALOG, Example("docs/publishing.md", "rowfs publish"), "diff -r pictures mnt/train"),
    (
        f"""{NO_CATALOG}
        sbatch() {{ for n in $(seq 64); do SLURM_ARRAY_TASK_ID=$n sh -ec "$4"; done; }}""",
        Example("docs/spark.md", "sbatch"),
        TRAIN_BY_PARTS,
    ),
    (
        "",
        Example("docs/sql.md", "similar"),
        f"{MOUNTED}; diff <(ls -U mnt/similar) <(seq -f %g.jpg 0 19)",
    ),
    (
        """sqlite3 photos.db "CREATE TABLE thumbnails (b BLOB); CREATE TABLE originals (b BLOB);
            INSERT INTO originals VALUES (readfile('pictures/9.jpg'))" """,
        Example("docs/sqlite.md", "rowfs mount"),
        "cmp pictures/9.jpg mnt/1.jpg",
    ),
    (
        "",
        Example("docs/tar.md", "s3://"),
        "cmp pictures/15.jpg mnt/15.jpg; test $(ls mnt | wc -l) = 32",
    ),
    ("", Example("docs/tar.md", "webdataset"), "diff -r labels mnt"),
    (
        NO_CATALOG,
        Example("man/rowfs-add.1.scd", "rowfs add"),
        f"{MOUNTED}; diff -r labels mnt/train; diff -r -x '*.cls' pictures mnt/photos",
    ),
    (
        "",
        Example("man/rowfs-cat.1.scd", "rowfs cat"),
        """cmp 42.jpg pictures/42.jpg
        cmp <(xxd -r out) <(tail -c +1048577 large.mp4 | head -c 4096)""",
    ),
    (
        "",
        Example("man/rowfs-changes.1.scd", "rowfs changes"),
        "test $(grep -c ^inserted out) = 64; test $(grep -c '^{.*inserted' out) = 64",
    ),
    (
        "",
        Example("man/rowfs-compact.1.scd", "rowfs compact"),
        """prints 1 value data.rowfs 'SELECT count(DISTINCT blob_uri(video)) FROM videos'
        rowfs cat data.rowfs videos/7.mp4 | cmp - large.mp4""",
    ),
    (NAMED_FILES, Example("man/rowfs-export.1.scd", "rowfs export"), "diff -r labels train"),
    (
        "",
        Example("man/rowfs-folder.1.scd", "rowfs folder"),
        "diff -r -x '*.txt' labels/3 mnt; grep -x 'picture 5' mnt/5.txt",
    ),
    (
        "",
        Example("man/rowfs-gc.1.scd", "rowfs gc"),
        """if rowfs sql data.rowfs --at 2 'SELECT 1' 2> refusal; then false; fi
        grep 'no longer retained' refusal""",
    ),
    (
        MOUNTED,
        Example("man/rowfs-info.1.scd", "rowfs info"),
        "grep videos out; grep '^{.*halves/a.parquet' out",
    ),
    ("", Example("man/rowfs-log.1.scd", "rowfs log"), "test $(grep -cw add out) = 3"),
    (
        "",
        Example("man/rowfs-mount.1.scd", "rowfs mount"),
        "diff -r -x '*.cls' pictures shards; diff -r labels train; diff -r pictures photos",
    ),
    (
        REMOTE,
        Example("man/rowfs-plan.1.scd", "rowfs plan"),
        "prints 'plan_paths +128' rowfs stats mnt; grep -Ex 'plan_unknown +0' printed",
    ),
    ("", Example("man/rowfs-publish.1.scd", "rowfs publish"), "cmp large.mp4 mnt/videos/7.mp4"),
    (
        "cp halves/a.parquet halves/b.parquet",
        Example("man/rowfs-refresh.1.scd", "rowfs refresh"),
        "rowfs cat data.rowfs photos/64.jpg | cmp - pictures/0.jpg",
    ),
    (
        NO_CATALOG,
        Example("man/rowfs-scan.1.scd", "rowfs scan", {"/shared/parts": "parts"}),
        TRAIN_BY_PARTS,
    ),
    (
        "cp pictures/1.jpg cat.jpg; echo 'SELECT count(*) AS n FROM train' > report.sql",
        Example("man/rowfs-sql.1.scd", "rowfs sql"),
        """grep -Ex " *3 +$(cat labels/3/* | wc -c)" out
        grep ^128 out
        rowfs cat new.rowfs t/0.jpg | cmp - cat.jpg""",
    ),
    (
        MOUNTED,
        Example(
            "man/rowfs-stats.1.scd",
            "rowfs stats",
            {
                "/var/lib/node_exporter/": "",
                "--watch": "--watch | grep -m 1 reads || test $? = 141",
            },
        ),
        "grep reads out; grep -E '^rowfs_reads.* 0$' rowfs.prom",
    ),
    (MOUNTED, Example("man/rowfs-unmount.1.scd", "rowfs unmount"), 'test -z "$(ls mnt)"'),
    (
        "exec 2> err",
        Example("man/rowfs-verify.1.scd", "rowfs verify"),
        "grep '^rowfs: .*no faults' err",
    ),
    (
        REMOTE,
        Example("man/rowfs-warm.1.scd", "rowfs warm"),
        """rowfs stats mnt | grep ^requests > before
        diff -r pictures mnt/train
        rowfs stats mnt | grep ^requests | cmp - before""",
    ),
    (
        """echo 'import shutil, sys; shutil.copytree(sys.argv[2], "got")' > train.py""",
        Example("man/rowfs.1.scd", "train.py"),
        'diff -r labels got; test -z "$(ls train)"',
    ),
]


@pytest.mark.parametrize(
    ("before", "example", "checks"), CASES, ids=[f"{it.page}: {it.words}" for _, it, _ in CASES]
)
def test_the_example_does_what_its_page_says(shell, before, example, checks):
    shell(PRELUDE, before, f"{{\n{example}}} > out", checks)
