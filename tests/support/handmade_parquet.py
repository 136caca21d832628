"""Writes Parquet files that no library will."""

import struct

INT32, BYTE_ARRAY = 1, 6
REQUIRED, OPTIONAL, REPEATED = range(3)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """The compact protocol's type and bytes. A dict is a struct, by field id."""
    if isinstance(value, int):
        return 6, varint(value << 1 ^ value >> 63)
    if isinstance(value, str):
        return 8, varint(len(value)) + value.encode()
    if isinstance(value, list):
        items = [thrift(item) for item in value]
        return 9, bytes([0xF0 | items[0][0]]) + varint(len(items)) + b"".join(i[1] for i in items)
    fields = [(number, *thrift(field)) for number, field in value.items()]
    return 12, b"".join(bytes([kind]) + thrift(n)[1] + data for n, kind, data in fields) + b"\0"


def page(body, count, encoding=0, levels=3):
    return (
        thrift(
            {1: 0, 2: len(body), 3: len(body), 5: {1: count, 2: encoding, 3: levels, 4: levels}}
        )[1]
        + body
    )


def levels(*numbers):
    return struct.pack("<I", 2 * len(numbers)) + b"".join(bytes([2, n]) for n in numbers)


def parquet(fields, chunks, rows, codec=0):
    """A file of one row group and one top-level field. Each chunk is its bytes and slot count."""
    data, columns = b"PAR1", []
    for pages, count in chunks:
        columns.append({3: {4: codec, 5: count, 9: len(data)}})
        data += pages
    footer = thrift({2: [{4: "root", 5: 1}, *fields], 3: rows, 4: [{1: columns, 3: rows}]})[1]
    return data + footer + struct.pack("<I", len(footer)) + b"PAR1"


def leaf(kind, repetition=REQUIRED, name="c"):
    return {1: kind, 3: repetition, 4: name}


ONE = struct.pack("<i", 1)
ONE_ROW = [(page(ONE, 1), 1)]
GOOD = parquet([leaf(INT32)], ONE_ROW, 1)
REFUSED = {
    "too short": b"PAR1",
    "truncated": GOOD[:-3],
    "footer is longer than the file": GOOD[:-8] + b"\xff\xff\xff\x7fPAR1",
    "LZO": parquet([leaf(INT32)], ONE_ROW, 1, codec=3),
    "not those of the schema": parquet([leaf(INT32)], ONE_ROW * 2, 1),
    "has 1 rows, but its row group has 1000000000": parquet([leaf(INT32)], ONE_ROW, 10**9),
    "fewer values than its levels say": parquet([leaf(INT32)], [(page(ONE, 2**30), 2**30)], 2**30),
    "ends too early": parquet([leaf(BYTE_ARRAY)], [(page(b"\xff\xff\xff\x7fabc", 1), 1)], 1),
    "levels are malformed": parquet([leaf(INT32, OPTIONAL)], [(page(levels(3) + ONE, 1), 1)], 1),
    "value 5 of a dictionary of 0": parquet([leaf(INT32)], [(page(b"\3\2\5", 1, 8), 1)], 1),
    "encoding 10 is not supported": parquet([leaf(INT32)], [(page(ONE, 1, 10), 1)], 1),
    "disagree on where the row ends": parquet(
        [{3: REPEATED, 4: "g", 5: 2}, leaf(INT32, name="a"), leaf(INT32, name="b")],
        [
            (page(levels(0, 1, 0) + levels(1, 1, 1) + ONE * 3, 3), 3),
            (page(levels(0, 0, 1) + levels(1, 1, 1) + ONE * 3, 3), 3),
        ],
        2,
    ),
}
