"""Random schemas, values and writer options, compared with the table that pyarrow was given."""

import decimal
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import types
from support.parquet_oracle import check_tables, is_binary

SCALARS = [
    *(pa.bool_(), pa.int8(), pa.int32(), pa.int64(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(pa.float16(), pa.float32(), pa.float64(), pa.string(), pa.large_string()),
    *(pa.date32(), pa.time32("ms"), pa.time64("us"), pa.time64("ns")),
    *(pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns")),
    *(pa.decimal128(7, 2), pa.decimal128(18, 0), pa.decimal128(38, 30), pa.decimal256(70, 5)),
]
BLOBS = [pa.binary(), pa.binary(), pa.large_binary(), pa.binary(5), pa.binary(90), pa.binary(700)]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT96": ["PLAIN"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
TICKS = {"ms": 10**3, "us": 10**6, "ns": 10**9}


def random_field(rng, name, depth):
    return pa.field(name, random_type(rng, depth), nullable=rng.random() < 0.8)


def random_type(rng, depth):
    choice = rng.randrange(6 if depth < 3 else 3)
    if choice < 3:
        return rng.choice(BLOBS if choice == 0 else SCALARS)
    if choice == 3:
        return rng.choice([pa.list_, pa.large_list])(random_field(rng, "item", depth + 1))
    if choice == 4:
        return pa.map_(rng.choice([pa.string(), pa.int32()]), random_type(rng, depth + 1))
    return pa.struct(random_field(rng, f"m{i}", depth + 1) for i in range(rng.randint(1, 3)))


def random_bytes(rng, size):
    """Often compressible, repeated, or with a start that other values share."""
    shared = min(size, rng.choice([0, 0, 10, 680, size]))
    rest = size - shared
    tail = rng.choice([rng.randbytes(rest), (rng.randbytes(7) * rest)[:rest]])
    return random.Random(0).randbytes(4096 + shared)[:shared] + tail


def random_leaf(rng, kind):
    if is_binary(kind):
        size = rng.choice([0, 3, 64, 65, 900, 900, rng.randrange(5000), rng.randrange(80_000)])
        return random_bytes(rng, kind.byte_width if types.is_fixed_size_binary(kind) else size)
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        high = low + 2**kind.bit_width - 1
        return rng.choice([low, high, 0, 7, rng.randint(low, high)])
    if types.is_floating(kind):
        return rng.choice([0.1, 2.0, 1e-6, float("-inf"), float("nan"), rng.uniform(-99, 99)])
    if types.is_decimal(kind):
        limit = 10 ** rng.randint(0, kind.precision)
        return decimal.Decimal(f"{rng.randrange(1 - limit, limit)}e-{kind.scale}")
    if types.is_date(kind):
        return rng.randint(-700_000, 2_900_000)
    if types.is_time(kind):
        return rng.randrange(86_400 * TICKS[kind.unit])
    if types.is_timestamp(kind):
        return rng.randint(-9 * 10**9 * TICKS[kind.unit], 9 * 10**9 * TICKS[kind.unit])
    return "".join(rng.choices('aab07 é猫"\\\n\t\x01', k=rng.choice([0, 2, 2, 30])))


def random_value(rng, field):
    kind = field.type
    if field.nullable and rng.random() < 0.15:
        return None
    if types.is_struct(kind):
        return {member.name: random_value(rng, member) for member in kind}
    if types.is_map(kind):
        keys = rng.sample(range(9), rng.randrange(3))
        keys = [f"k{key}" for key in keys] if kind.key_type == pa.string() else keys
        return [(key, random_value(rng, kind.item_field)) for key in keys]
    if types.is_nested(kind):
        # Levels come in runs only where a list is long.
        count = rng.choice([0, 1, 2, 3, 3, 30 if kind.value_type in SCALARS else 2])
        return [random_value(rng, kind.value_field) for _ in range(count)]
    return random_leaf(rng, kind)


def write_random_file(path, seed):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", 0) for i in range(rng.randint(1, 8))]
    count = rng.choice([1, 9, 40, 150])
    columns = [[random_value(rng, field) for _ in range(count)] for field in fields]
    table = pa.table(columns, schema=pa.schema(fields))
    # INT96 has no unit but nanoseconds.
    suits_int96 = not re.search(r"timestamp.[mu]s", str(pa.struct(fields)))
    layout = {
        "use_deprecated_int96_timestamps": suits_int96 and rng.random() < 0.5,
        "use_compliant_nested_type": rng.random() < 0.5,
        "store_decimal_as_integer": rng.random() < 0.5,
    }
    pq.write_table(table, path, **layout)
    leaves = list(pq.ParquetFile(path).schema)
    in_dictionary = [leaf.path for leaf in leaves if rng.random() < 0.3]
    pq.write_table(
        table,
        path,
        **layout,
        use_dictionary=in_dictionary,
        column_encoding={
            leaf.path: rng.choice(ENCODINGS[leaf.physical_type])
            for leaf in leaves
            if leaf.path not in in_dictionary
        },
        compression={leaf.path: rng.choice(CODECS) for leaf in leaves},
        data_page_version=rng.choice(["1.0", "2.0"]),
        data_page_size=rng.choice([1, 2000, 1 << 20]),
        dictionary_pagesize_limit=rng.choice([100, 1 << 20]),
        write_batch_size=rng.choice([3, 1024]),
        row_group_size=rng.choice([7, 1000]),
        write_page_index=rng.random() < 0.5,
        write_page_checksum=rng.random() < 0.5,
        store_schema=False,
    )
    return table


@pytest.mark.parametrize("first_seed", range(0, 60, 10))
def test_random_files_give_what_was_written(rowfs, tmp_path, first_seed):
    paths = {seed: tmp_path / f"{seed}.parquet" for seed in range(first_seed, first_seed + 10)}
    check_tables(rowfs, {path: write_random_file(path, seed) for seed, path in paths.items()})
