"""Cuts the same seconds out of each MP4 video of a table, and fetches little else.

python cut_clips.py data.rowfs videos video 60 65 clips/
"""

import sys
from pathlib import Path

import av
import rowfs
from av.container import InputContainer


def byte_range(video: InputContainer, start: float, end: float) -> tuple[int, int]:
    """By the video's own index, from the key frame before `start`."""
    stream = video.streams.video[0]
    assert stream.time_base
    index = stream.index_entries
    first = index[index.search_timestamp(int(start / stream.time_base))]
    last = index[index.search_timestamp(int(end / stream.time_base), any_frame=True)]
    return first.pos, last.pos + last.size - first.pos


def copy_clip(video: InputContainer, start: float, end: float, path: Path) -> None:
    stream = video.streams.video[0]
    assert stream.time_base
    video.seek(int(start / stream.time_base), stream=stream)
    with av.open(path, "w", options={"avoid_negative_ts": "make_zero"}) as clip:
        copy = clip.add_stream_from_template(stream)
        for packet in video.demux(stream):
            if packet.dts is None or packet.dts * stream.time_base >= end:
                break
            packet.stream = copy
            clip.mux(packet)


if __name__ == "__main__":
    catalog, name, column = rowfs.open(sys.argv[1]), sys.argv[2], sys.argv[3]
    start, end, directory = float(sys.argv[4]), float(sys.argv[5]), Path(sys.argv[6])
    table = catalog[name]
    rows = catalog.sql(f"SELECT _rowid FROM {name}")["_rowid"].to_pylist()
    files = zip(rows, table.fetch_blob_files(column, rows), strict=True)
    videos = {row: av.open(file, "r") for row, file in files if file}

    # One round trip brings all the clips into the cache, where the files then find them.
    table.fetch_blob_ranges(
        column, [(row, *byte_range(v, start, end)) for row, v in videos.items()]
    )
    directory.mkdir(exist_ok=True)
    for row, video in videos.items():
        copy_clip(video, start, end, directory / f"{row}.mp4")
