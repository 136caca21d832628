"""The file groups of a Hudi table at one instant.

hudi-rs reads the timeline and, for most tables, picks the base files. It overlooks the logs of a
group that has no base file yet, and those that wait for a compaction in table version 6, so its
choice is checked against a listing.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import hudi
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from .. import Fragment, Refusal, Request, buckets

_BASE_FILE = re.compile(r"(?P<id>[^._][^_]*)_[^_]+_(?P<instant>\d+)\.parquet")
_LOG_FILE = re.compile(r"\.(?P<id>[^._][^_]*)_(?P<instant>\d+)\.log\.\d+(_[\d-]+)?")
_DELTA_COMMIT = re.compile(r"\.hoodie/[^/]+/(?P<instant>\d+)_(?P<end>\d+)\.deltacommit")
_INSTANT_DIGITS = 17


class File(NamedTuple):
    path: str  #: below the table
    group: str
    instant: str
    is_log: bool
    size: int


def parse_file(path: str, size: int = 0) -> File | None:
    """None unless the path names a base file or a log."""
    partition, _, name = path.rpartition("/")
    match = _BASE_FILE.fullmatch(name) or _LOG_FILE.fullmatch(name)
    if not match:
        return None
    group = _group_name(partition, match["id"])
    return File(path, group, match["instant"], match.re is _LOG_FILE, size)


def _group_name(partition: str, file_id: str) -> str:
    return f"{partition}/{file_id}" if partition else file_id


@dataclass(frozen=True)
class Group(Fragment):
    base: str | None
    logs: tuple[str, ...]
    newest: str  #: the last instant in its files' names
    is_known: bool  #: whether hudi-rs sees all of it


class Snapshot:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._files = buckets.arrow_filesystem(request.s3) if request.s3 else fs.LocalFileSystem()
        self._root = request.uri.partition("://")[2] if request.s3 else request.uri
        self.table = _open(request)
        self.options = self.table.hudi_options()
        self._check_options()
        # From version 8 a log belongs to one commit, and has that commit's instant in its name.
        self._shares_logs = int(self.options["hoodie.table.version"]) < 8
        self._commits = _commits(self.table)
        self.instant = self._choose_instant(request.as_of)

    def _check_options(self) -> None:
        base_format = self.options.get("hoodie.table.base.file.format", "PARQUET")
        if base_format.upper() != "PARQUET":
            raise Refusal(f"its base files are {base_format}, and rowfs reads only Parquet ones")
        if source := self.options.get("hoodie.bootstrap.base.path"):
            raise Refusal(f"it is bootstrapped from {source}, which rowfs does not follow")
        if int(self.options.get("hoodie.table.version", 0)) not in (6, 8, 9):
            version = self.options.get("hoodie.table.version")
            raise Refusal(f"it has table version {version}, and rowfs reads 6, 8 and 9")

    def _choose_instant(self, as_of: str | None) -> str:
        if as_of is None:
            return max(self._commits, default="0")
        digits = re.sub(r"[-:.T ]", "", as_of)
        if not re.fullmatch(r"[0-9]{8,17}", digits):
            raise Refusal(f"{as_of} is no instant, as 20260131093000000 or 2026-01-31 09:30 are")
        limit = digits.ljust(_INSTANT_DIGITS, "0")
        if earlier := [instant for instant in self._commits if instant <= limit]:
            return max(earlier)
        start = f"starts at {min(self._commits)}" if self._commits else "is empty"
        raise Refusal(f"has no commit as of {as_of}: its active timeline {start}")

    def is_current(self) -> bool:
        """Whether the table still has just the commits that this snapshot holds."""
        latest = _commits(_open(self._request))
        return latest.keys() <= self._commits.keys() and max(latest) == self.instant

    @cached_property
    def has_schema_history(self) -> bool:
        """With one, a base file's columns go by number, and their names may be out of date."""
        history = fs.FileSelector(f"{self._root}/.hoodie/.schema", allow_not_found=True)
        return any(i.path.endswith(".schemacommit") for i in self._files.get_file_info(history))

    def merge(self, group: Group, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """The rows of a group that hudi-rs knows."""
        assert group.base
        options = self._read_options().with_batch_size(batch_rows)
        reader = self.table.create_file_group_reader_with_options(options)
        return reader.read_file_slice_from_paths_stream(group.base, [*group.logs], options)

    def open(self, path: str) -> pq.ParquetFile:
        file = self._files.open_input_file(f"{self._root}/{path}")
        return pq.ParquetFile(file, pre_buffer=self._request.s3 is not None)

    def groups(self, schema: str) -> list[Group]:
        """In order of their names. `schema` becomes part of each fingerprint."""
        if not self._commits:
            return []
        known = self._slices()
        listed = self._list() if self.table.is_mor or not known else {}
        replaced = self._replaced() if listed.keys() - known.keys() else set()
        groups = [
            self._group(name, known.get(name, []), listed.get(name, []), schema)
            for name in sorted(known.keys() | (listed.keys() - replaced))
        ]
        if self.instant != max(self._commits):
            self._check_nothing_cleaned(groups)
        return groups

    def _slices(self) -> dict[str, list[File]]:
        try:
            slices = self.table.get_file_slices(self._read_options())
        except Exception:  # as for two BLOB columns, or dropped partition columns
            return {}
        files = []
        for found in slices:
            files.append(parse_file(found.base_file_relative_path(), found.base_file_size))
            files += map(parse_file, found.log_files_relative_paths(), found.log_file_sizes)
        return self._by_group(files)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """Of all files, by their paths below the table."""
        found = self._files.get_file_info(fs.FileSelector(self._root, recursive=True))
        return {info.path[len(self._root) + 1 :]: info.size for info in found if info.is_file}

    @cached_property
    def _completed_at(self) -> dict[str, str]:
        """By instant, from table version 8."""
        matches = filter(None, map(_DELTA_COMMIT.fullmatch, self._sizes))
        return {match["instant"]: match["end"] for match in matches}

    def _list(self) -> dict[str, list[File]]:
        paths = sorted(path for path in self._sizes if not path.startswith(".hoodie/"))
        return self._by_group(parse_file(path, self._sizes[path]) for path in paths)

    def _by_group(self, files: Iterable[File | None]) -> dict[str, list[File]]:
        """Those that are committed by this instant."""
        archived_before = min(self._commits)
        groups = defaultdict(list)
        for file in filter(None, files):
            is_committed = file.instant in self._commits or file.instant < archived_before
            if file.instant <= self.instant and (is_committed or self._is_shared(file)):
                groups[file.group].append(file)
        return groups

    def _is_shared(self, file: File) -> bool:
        return file.is_log and self._shares_logs

    def _group(self, name: str, known: list[File], listed: list[File], schema: str) -> Group:
        bases = (file for file in known or listed if not file.is_log)
        base = max(bases, key=lambda file: file.instant, default=None)
        logs = [file for file in known if file.is_log]
        seen = {log.path for log in logs}
        start = base.instant if base else ""
        # A log follows a base file if it was completed after that compaction was planned.
        unseen = (file for file in listed if file.is_log and file.path not in seen)
        missed = [f for f in unseen if self._completed_at.get(f.instant, f.instant) >= start]
        logs += missed
        files = [base, *logs] if base else logs

        # What a log holds that is committed changes with the timeline, unless its name tells.
        is_certain = all(log.instant in self._commits and not self._shares_logs for log in logs)
        timeline = [] if is_certain else sorted(i for i in self._commits if i <= self.instant)
        return Group(
            name=name,
            fingerprint=repr((schema, [file.path for file in files], timeline)),
            size=sum(file.size for file in files),
            base=base.path if base else None,
            logs=tuple(log.path for log in logs),
            newest=max(file.instant for file in files),
            is_known=bool(known) and is_certain and not missed,
        )

    def _read_options(self) -> hudi.HudiReadOptions:
        return hudi.HudiReadOptions().with_as_of_timestamp(self.instant)

    def _metadata(self, instant: str) -> Any:
        text = self.table.get_timeline().get_instant_metadata_in_json(self._commits[instant])
        return json.loads(text)

    def _replaced(self) -> set[str]:
        """The groups that clustering or overwriting has put an end to."""
        return {
            group
            for instant, commit in self._commits.items()
            if instant <= self.instant and commit.action == "replacecommit"
            for group in _replaced_by(self._metadata(instant))
        }

    def _check_nothing_cleaned(self, groups: list[Group]) -> None:
        """Hudi's own readers give whatever is left of an earlier instant, without a word."""
        needed: dict[str, str] = {}  # the instant that each group's files must reach
        met = set()
        for instant in sorted(self._commits):
            metadata = self._metadata(instant)
            for file, stats in _writes(metadata):
                previous = stats.get("prevCommit") or ""
                if instant <= self.instant:
                    needed[file.group] = max(file.instant, needed.get(file.group, ""))
                elif previous.isdigit() and previous <= self.instant:
                    needed[file.group] = max(previous, needed.get(file.group, ""))
                elif file.group not in met and (stats["numUpdateWrites"] or stats["numDeletes"]):
                    needed[file.group] = ""
                met.add(file.group)
            for group in _replaced_by(metadata):
                if instant <= self.instant:
                    needed.pop(group, None)
                elif group not in met:
                    needed[group] = ""

        reached = {group.name: group.newest for group in groups}
        for name, instant in needed.items():
            if name not in reached or reached[name] < instant:
                raise Refusal(f"instant {self.instant} is gone: file group {name} has been cleaned")


def _open(request: Request) -> hudi.HudiTable:
    uri, options = buckets.for_object_store(request)
    # Its checks would refuse tables that Spark can read with its help.
    return hudi.HudiTable(uri, options | {"hoodie.internal.skip.config.validation": "true"})


def _commits(table: hudi.HudiTable) -> dict[str, hudi.HudiInstant]:
    timeline = table.get_timeline()
    completed = (
        *timeline.get_completed_commits(),
        *timeline.get_completed_deltacommits(),
        *timeline.get_completed_replacecommits(),
    )
    return {commit.timestamp: commit for commit in completed}


def _writes(metadata: Any) -> Iterator[tuple[File, Any]]:
    for partition in (metadata.get("partitionToWriteStats") or {}).values():
        for stats in partition:
            if file := parse_file(stats.get("path") or ""):
                yield file, stats


def _replaced_by(metadata: Any) -> Iterator[str]:
    for partition, ids in (metadata.get("partitionToReplaceFileIds") or {}).items():
        yield from (_group_name(partition, file_id) for file_id in ids)
