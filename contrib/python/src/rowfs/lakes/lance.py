"""Lance datasets and LanceDB tables."""

import hashlib
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import unquote, urlsplit

import lance
import pyarrow as pa
import pyarrow.compute as pc

from . import IDENTITY, ROW_ID, Fragment, Refusal, Request, Rows, Table, arrays, buckets

# The kinds of a descriptor in a blob v2 column. The older kind of column has only the first.
INLINE, PACKED, DEDICATED, EXTERNAL, MANAGED, MANAGED_IN_BASE = range(6)

BATCH_BYTES = 4 << 20
READ_AHEAD_BYTES = 64 << 20


@dataclass(frozen=True)
class DataFragment(Fragment):
    native: lance.LanceFragment
    files: list[Any]
    deletions: Any | None


class Connector(Table):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.dataset, branch = _open(request)
        self.root = f"{request.uri}/tree/{branch}" if branch else request.uri
        self.version = str(self.dataset.version)
        self.fields = self.dataset.lance_schema.fields()
        self.key = [field.id() for field in self.dataset.lance_schema.unenforced_primary_key()]
        self.has_lasting_ids = self.dataset.has_stable_row_ids or bool(self.key)
        self.bases = self.dataset.base_paths()
        self.blob_ids = {field.id() for field in _all_fields(self.fields) if _is_blob(field)}

        metadata = self.dataset.schema.metadata or {}
        self.features = {key: text for key, text in metadata.items() if key == b"huggingface"}

        shared = (
            branch,
            sorted((number, base.path) for number, base in self.bases.items()),
            [(field.id(), field.name()) for field in _all_fields(self.fields)],
            [str(field.type) for field in self.dataset.schema],
            self.key,
            self.dataset.has_stable_row_ids,
            *self.features.values(),
        )
        fragments = [self._describe(each, repr(shared)) for each in self.dataset.get_fragments()]
        self.fragments = fragments or [
            Fragment("schema", repr(shared), 0)
        ]  # an empty table has columns
        bases = {
            file.base_id for each in fragments for file in (*each.files, each.deletions) if file
        }
        self.external_uris = sorted(map(self._root_of, bases))

    def _describe(self, fragment: lance.LanceFragment, shared: str) -> DataFragment:
        metadata = fragment.metadata
        files, deletions = metadata.files, metadata.deletion_file
        if metadata.overlays:
            raise Refusal(f"fragment {metadata.id} has a data overlay; compact the table first")
        state = (
            [(file.path, file.fields, file.base_id) for file in files],
            deletions and deletions.path(metadata.id),
        )
        size = sum(file.file_size_bytes or 0 for file in files)
        return DataFragment(
            f"fragment-{metadata.id}", shared + repr(state), size, fragment, files, deletions
        )

    def read(self, fragment: Fragment) -> Rows:
        reader = self.dataset.scanner(
            fragments=[fragment.native] if isinstance(fragment, DataFragment) else [],
            blob_handling="blobs_descriptions",
            with_row_id=True,
            scan_in_order=True,
            batch_size_bytes=BATCH_BYTES,
            io_buffer_size=READ_AHEAD_BYTES,
        ).to_reader()
        convert = partial(
            self._convert, fragment.files if isinstance(fragment, DataFragment) else []
        )
        schema = convert(arrays.empty_batch(reader.schema)).schema
        return Rows(schema.with_metadata(self.features), map(convert, reader))

    def _convert(self, files: list[Any], batch: pa.RecordBatch) -> pa.RecordBatch:
        rows = arrays.replace(batch, partial(self._convert_values, files))
        if self.key:
            rows = rows.append_column(IDENTITY, arrays.identity(*_key_columns(batch, self.fields)))
        elif not self.dataset.has_stable_row_ids:
            # The id is then the row's address, which a table that is made anew gives to another.
            # The names of data files are random.
            name = hashlib.sha256(files[0].path.encode() if files else b"").digest()
            start = pa.scalar(int.from_bytes(name[:7], "little"), pa.uint64())
            rows = rows.append_column(IDENTITY, pc.add(batch[ROW_ID], start))
        return rows

    def _convert_values(
        self, files: list[Any], path: arrays.Path, values: pa.Array
    ) -> pa.Array | None:
        kind = values.type
        if _extension_name(path[-1]) == "lance.bfloat16":
            return _widen_bfloat16(getattr(values, "storage", values))
        if getattr(kind, "storage_type", kind) in (pa.binary(), pa.large_binary()):
            note = (
                f"the column {path[0].name} holds plain binary values, which have no place of "
                "their own in Lance's files, so they are copied; a blob column is read in place"
            )
            if note not in self.notes:
                self.notes.append(note)
        field_id = _field_at(self.fields, path).id() if pa.types.is_struct(kind) else None
        if field_id not in self.blob_ids:
            return None
        file = next((file for file in files if field_id in file.fields), None)
        if file is None:
            return pa.nulls(len(values), arrays.BLOB)
        members = dict(zip((member.name for member in kind), values.flatten(), strict=True))
        return (self._locate if "kind" in members else self._locate_v1)(file, **members)

    def _locate_v1(self, file: Any, position: pa.Array, size: pa.Array) -> pa.Array:
        # With no size, a position other than 0 marks a null.
        is_null = pc.and_(pc.equal(size, 0), pc.not_equal(position, 0))
        uri = pc.if_else(is_null, pa.scalar(None, pa.string()), self._start_of_uri(file, INLINE, 0))
        return arrays.blobs(uri=uri, offset=position, length=size)

    def _locate(
        self,
        file: Any,
        kind: pa.Array,
        position: pa.Array,
        size: pa.Array,
        blob_id: pa.Array,
        blob_uri: pa.Array,
    ) -> pa.Array:
        is_external = pc.equal(kind, EXTERNAL)
        is_absolute = pc.and_(is_external, pc.equal(blob_id, 0))
        homes = pc.add(pc.shift_left(kind.cast(pa.int64()), 32), blob_id).dictionary_encode()
        starts = [
            self._start_of_uri(file, *divmod(home, 1 << 32))
            for home in homes.dictionary.to_pylist()
        ]
        uri = pc.binary_join_element_wise(
            pa.array(starts, pa.string()).take(homes.indices),
            pc.if_else(pc.less(kind, EXTERNAL), "", _unescape(blob_uri, is_absolute)),
            "",
        )
        is_whole = pc.and_(is_external, pc.equal(size, 0))
        return arrays.blobs(
            uri=uri,
            offset=pc.if_else(pc.equal(kind, DEDICATED), pa.scalar(0, position.type), position),
            length=pc.if_else(is_whole, pa.scalar(None, size.type), size),
        )

    def _start_of_uri(self, file: Any, kind: int, blob_id: int) -> str:
        """What goes before a descriptor's `blob_uri`, which the first three kinds do not have."""
        if kind == EXTERNAL and blob_id == 0:
            return ""
        if kind in (EXTERNAL, MANAGED_IN_BASE):
            return f"{self._root_of(blob_id)}/"
        root = self._root_of(file.base_id)
        if kind == MANAGED:
            return f"{root}/"
        has_data = file.base_id is None or self.bases[file.base_id].is_dataset_root
        directory = f"{root}/data" if has_data else root
        if kind == INLINE:
            return f"{directory}/{file.path}"
        if kind in (PACKED, DEDICATED):
            stem = file.path.rpartition("/")[2].removesuffix(".lance")
            return f"{directory}/{stem}/{f'{blob_id:032b}'[::-1]}.blob"
        raise Refusal(f"a blob is of kind {kind}, which this version of rowfs does not know")

    def _root_of(self, base_id: int | None) -> str:
        if base_id is None:
            return self.root
        if base_id not in self.bases:
            raise Refusal(f"the table refers to base {base_id}, which it does not define")
        return _plain(self.bases[base_id].path).rstrip("/")


def _open(request: Request) -> tuple[lance.LanceDataset, str | None]:
    """The dataset, and its branch if it is a tag on one."""
    uri, options = buckets.for_object_store(request)
    as_of = request.as_of
    version = int(as_of) if as_of and as_of.isascii() and as_of.isdigit() else as_of
    try:
        dataset = lance.dataset(uri, version=version, storage_options=options)
    except (OSError, ValueError) as error:
        what = "cannot be opened" if as_of is None else f"cannot be opened as of {as_of}"
        raise Refusal(f"{what}: {error}") from error
    return dataset, dataset.tags.list()[version]["branch"] if isinstance(version, str) else None


def _plain(uri: str) -> str:
    """Lance escapes all its URLs, and rowfs only those of the web."""
    if uri.startswith(("/", "http://", "https://")):
        return uri
    return unquote(urlsplit(uri).path if uri.startswith("file:") else uri)


def _unescape(uris: pa.Array, among: pa.Array) -> pa.Array:
    is_escaped = pc.and_(among, pc.match_substring(uris, "%")).fill_null(False)
    plain = [_plain(uri) for uri in uris.filter(is_escaped).to_pylist()]
    return pc.replace_with_mask(uris, is_escaped, pa.array(plain, uris.type))


def _all_fields(fields: list[Any]) -> list[Any]:
    return [each for field in fields for each in (field, *_all_fields(field.children()))]


def _is_blob(field: Any) -> bool:
    metadata = field.metadata
    return (
        "lance-encoding:blob" in metadata or metadata.get("ARROW:extension:name") == "lance.blob.v2"
    )


def _field_at(fields: list[Any], path: arrays.Path) -> Any:
    field = next(field for field in fields if field.name() == path[0].name)
    for parent, child in pairwise(path):
        children = field.children()
        if pa.types.is_struct(parent.type):
            field = next(field for field in children if field.name() == child.name)
        else:
            field = children[0].children()[1] if pa.types.is_map(parent.type) else children[0]
    return field


def _key_columns(parent: pa.RecordBatch | pa.StructArray, fields: list[Any]) -> list[pa.Array]:
    columns = []
    for field in fields:
        if any(each.is_unenforced_primary_key() for each in _all_fields([field])):
            is_batch = isinstance(parent, pa.RecordBatch)
            values = parent[field.name()] if is_batch else parent.field(field.name())
            columns += _key_columns(values, field.children()) if field.children() else [values]
    return columns


def _extension_name(field: pa.Field) -> str:
    """Lance's types need not be registered: the module that does so cannot load without pandas."""
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return str(getattr(field.type, "extension_name", unregistered))


def _widen_bfloat16(values: pa.Array) -> pa.Array:
    """A bfloat16 is the upper half of a float32."""
    halves = values.view(pa.uint16()).cast(pa.uint32())
    return pc.shift_left(halves, pa.scalar(16, pa.uint32())).view(pa.float32())
