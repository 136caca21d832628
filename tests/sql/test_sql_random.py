"""Random statements give what plain SQLite gives on tables that hold the bytes, or are refused."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.campaigns import campaign
from support.harness import ROOT
from support.statements import BLOBS, LONG_TEXTS, TABLES, WRITABLE, Generator, create, literal

ROUND = 500  # statements on one catalog
DOC = {
    "n": [0, 1, 3, 3, None, 7],
    "caption": ["rowfs:1", *LONG_TEXTS, LONG_TEXTS[0], None, "3"],
    "img": [BLOBS[2], None, BLOBS[7], BLOBS[2], b"", BLOBS[8]],
}
PLAIN_TABLES = [
    *map(create, TABLES),
    *(
        f"INSERT INTO doc VALUES ({', '.join(map(literal, row))})"
        for row in zip(*DOC.values(), strict=True)
    ),
]

# Each refusal says what to write instead.
REFUSAL = re.compile(r"; (write|for text as bytes, write) ")


def contents(statement):
    """The query that shows what a write has done."""
    table = statement.changes
    return table and f"SELECT {', '.join(TABLES[table])}, changes() FROM {table}"


def script(statement):
    steps = [statement.sql, contents(statement), "SELECT 1 AS done"]
    return "".join(f"{step};\n" for step in steps if step)


def ask_rowfs(rowfs, catalog, statements, commits):
    """For each its rows, as lists of name and value, or a message.

    A failure ends the process. Unless each write `commits`, which is slow, the failure also undoes
    the writes before it, and so the next process repeats them.
    """
    answers = []
    while len(answers) < len(statements):
        rest = "".join(map(script, statements[len(answers) :]))
        if not commits:
            past = zip(statements, answers, strict=False)
            made = [f"{s.sql};" for s, answer in past if s.changes and not isinstance(answer, str)]
            rest = f"BEGIN; {''.join(made)} {rest} ROLLBACK"
        options = ["--format=json", "--blobs=content"]
        done = rowfs.run("sql", catalog, *options, input=rest.encode(), status=None)
        assert done.returncode in (0, 1), done.stderr
        *outputs, _ = done.stdout.split(b'{"done":1}\n')
        for output in outputs:
            answers.append([json.loads(row, object_pairs_hook=list) for row in output.splitlines()])
        answers += done.stderr.splitlines()[-1:] * done.returncode
    return answers


def ask_sqlite(statements, answers):
    """A write that rowfs did not make is tried and undone."""
    requests = [(sql, None, True) for sql in PLAIN_TABLES]
    for statement, answer in zip(statements, answers, strict=True):
        requests.append((statement.sql, contents(statement), not isinstance(answer, str)))
    oracle = ["/usr/bin/python3", "-I", ROOT / "tests/support/sqlite_oracle.py"]
    output = subprocess.check_output(oracle, input=json.dumps(requests), text=True)
    version, expected = json.loads(output)
    return version, expected[len(PLAIN_TABLES) :]


def judge(statement, answer, expected):
    if isinstance(answer, str):
        if expected is None:
            return "fail in both"
        return "are refused" if REFUSAL.search(answer) else "differ"
    if expected is None:
        return "differ"
    names, rows = expected
    own = [[pair for pair in row if not re.match("_rowid|_source", pair[0])] for row in answer]
    found = [tuple(value for _, value in row) for row in own]
    collect = list if statement.is_ordered else Counter
    same_names = not own or [name.split(":")[0] for name, _ in own[0]] == [
        name.split(":")[0] for name in names
    ]
    return "agree" if same_names and collect(found) == collect(map(tuple, rows)) else "differ"


@pytest.mark.parametrize("first_seed", [0, 1000])
def test_random_statements_answer_as_in_sqlite(rowfs, tmp_path, campaign, first_seed):
    pq.write_table(pa.table(DOC), tmp_path / "doc.parquet")
    (tmp_path / "start").mkdir()
    rowfs.run("add", "start/c.rowfs", "doc", "doc.parquet", "--blob=caption")
    definitions = "".join(f"{create(table)} WITH (inline_limit = 8);" for table in WRITABLE)
    [linked] = rowfs.sql("start/c.rowfs", f"{definitions} SELECT sqlite_version() AS version")

    verdicts = Counter()
    for seed in range(first_seed, first_seed + campaign.size(2, 200)):
        statements = list(Generator(seed).statements(ROUND))
        shutil.copytree(tmp_path / "start", tmp_path / "round")
        answers = ask_rowfs(rowfs, "round/c.rowfs", statements, commits=seed % 10 == 0)
        shutil.rmtree(tmp_path / "round")
        version, all_expected = ask_sqlite(statements, answers)
        assert version == linked["version"]
        for statement, answer, expected in zip(statements, answers, all_expected, strict=True):
            verdict = judge(statement, answer, expected)
            verdicts[verdict] += 1
            if verdict == "differ":
                print(f"seed {seed}: {statement.sql}\n  {answer!s:.500}\n  {expected!s:.500}")
                if statement.changes:
                    break

    assert not verdicts["differ"], verdicts
    assert verdicts["agree"] > 0.9 * verdicts.total(), verdicts
    for verdict, count in verdicts.items():
        campaign.count(f"random SQL statements {verdict}", count)
