"""The configs and splits of Hugging Face data sets, against the `datasets` library."""

import json
from pathlib import Path

import datasets
import pytest
from support.archives import write_file, write_parquet, write_tar
from support.clouds import aws
from support.harness import files_below
from support.hub_server import hub
from support.indexing import by_path, contents

SUBJECTS = """
configs:
- config_name: art
  data_files:
  - {split: dev, path: art/dev-*}
  - {split: validation, path: art/validation-*}
- config_name: law
  data_files:
  - {split: unsupervised, path: law/*}
"""
SUBJECT_FILES = ["art/dev-0", "art/validation-0", "art/validation-1", "law/unsupervised-0"]

# Each is a card, and the Parquet files beside it, less their suffix.
SETS = {
    "splits": (SUBJECTS, SUBJECT_FILES),
    "one pattern": (
        "configs:\n- config_name: only\n  data_files: data/*/*.parquet",
        ["data/0/a", "data/1/test", "data/b", "meta/tasks"],
    ),
    "lists and a marked default": (
        """
configs:
- {config_name: a, data_files: [./x.parquet, "y/[0-1]?.parquet", gone/*]}
- config_name: "2020"
  default: true
  data_files:
  - {split: test, path: [x.parquet, y/2*]}
  - {split: more.v2, path: "z/**"}
""",
        ["x", "y/0a", "y/2a", "z/a", "z/b/c", "z/.hidden/d", "z/__MACOSX/e", "z/.f"],
    ),
    "directories": (
        """
configs:
- {config_name: default, data_dir: a, data_files: "*.parquet"}
- {config_name: numbered, data_dir: b}
- {config_name: folders, data_dir: c/}
- {config_name: names, data_dir: d}
- {config_name: rest, data_dir: e}
""",
        [
            *["a/0", "a/deep/1", "b/data/extra-00000-of-00001", "b/data/test-00000-of-00001-ab"],
            *["b/train", "c/my_training/0", "c/x/val2/test", "c/other", "d/a-dev", "d/eval_1"],
            *["d/contest", "e/0", "e/x/1", "top"],
        ],
    ),
    "anchors": (
        """
configs:
- &first {config_name: a, data_files: &files [{split: train, path: "*.parquet"}], data_dir: a}
- {<<: *first, config_name: b, data_dir: b}
- {config_name: c, data_files: *files}
""",
        ["a/0", "b/0", "0"],
    ),
}


def write_card(root, card):
    write_file(root / "README.md", f"---\n{card}\n---\n# Title\n\n---\n".encode())


def write_set(root, card, names):
    """Each file has one row, whose `path` is that file's name."""
    for name in names:
        write_parquet(root / f"{name}.parquet", {name: name.encode()})
    if card:
        write_card(root, card)
    return root


def add(rowfs, *arguments, status=0):
    return rowfs.run("add", "c.rowfs", "t", *arguments, status=status).stderr


def splits_by_datasets(root, config):
    builder = datasets.load_dataset_builder(str(root), config, cache_dir=root.parent / "hf")
    return {
        str(Path(file).relative_to(root).with_suffix("")): str(split)
        for split, files in builder.config.data_files.items()
        for file in files
    }


@pytest.mark.parametrize("name", SETS)
def test_each_config_and_split_has_the_files_that_datasets_finds(rowfs, tmp_path, name):
    root = write_set(tmp_path / "set", *SETS[name])
    for config in datasets.get_dataset_config_names(str(root)):
        expected = splits_by_datasets(root, config)
        add(rowfs, root, "--config", config)
        assert by_path(rowfs, "split") == expected
        for wanted in set(expected.values()):
            add(rowfs, root, "--config", config, "--split", wanted)
            assert by_path(rowfs, "split") == {k: v for k, v in expected.items() if v == wanted}


@pytest.mark.parametrize("name", SETS)
def test_default_config_is_that_of_datasets(rowfs, tmp_path, name):
    root = write_set(tmp_path / "set", *SETS[name])
    if name in ("splits", "anchors"):
        with pytest.raises(ValueError, match="Config name is missing"):
            splits_by_datasets(root, None)
        choices = ", ".join(datasets.get_dataset_config_names(str(root)))
        assert f"--config takes one of {choices}" in add(rowfs, root, status=2)
    else:
        add(rowfs, root)
        assert by_path(rowfs, "split") == splits_by_datasets(root, None)


def test_other_shards_are_never_touched(rowfs, tmp_path, hub, aws):
    files = files_below(write_set(tmp_path / "set", SUBJECTS, SUBJECT_FILES))
    hub.commit(files)
    rowfs.env |= aws.issue("reader").environment
    for name, data in files.items():
        aws.put(f"bucket/set/{name}", data)
    for server, source in [(hub, "hf://datasets/owner/name"), (aws, "s3://bucket/set")]:
        shown = rowfs.visit(source, "--config", "art", "--split", "dev")
        assert list(shown.values()) == [b"art/dev-0"]
        touched = {Path(asked.path).name for asked in server.log if ".parquet" in asked.path}
        assert touched == {"dev-0.parquet"}


def test_each_choice_has_a_cached_catalog_of_its_own(rowfs, tmp_path):
    root = write_set(tmp_path / "set", SUBJECTS, SUBJECT_FILES)
    choices = [["law"], ["art"], ["art", "--split", "validation"]]
    points = [rowfs.mount(root, "--config", *choice) for choice in choices]
    assert [len(files_below(point)) for point in points] == [1, 3, 2]


def test_refresh_keeps_to_the_config_and_split(rowfs, tmp_path):
    root = write_set(tmp_path / "set", SUBJECTS, SUBJECT_FILES)
    add(rowfs, root, "--config", "art", "--split", "dev")
    write_set(root, SUBJECTS, ["art/dev-1", "art/validation-2", "law/unsupervised-1"])
    rowfs.run("refresh", "c.rowfs")
    assert by_path(rowfs, "split") == {"art/dev-0": "dev", "art/dev-1": "dev"}


def test_refresh_follows_the_splits_of_a_card_but_not_its_default(rowfs, tmp_path):
    def card(*configs):
        return "configs: " + json.dumps(configs)

    def config(name, **splits):
        files = [{"split": split, "path": path} for split, path in splits.items()]
        return {"config_name": name, "data_files": files}

    root = write_set(tmp_path / "set", card(config("old", train="a*")), ["a", "b", "c"])
    add(rowfs, root)
    write_card(root, card(config("default", train="c*"), config("old", train="a*", test="b*")))
    assert "read before" not in rowfs.run("refresh", "c.rowfs").stderr
    assert by_path(rowfs, "split") == {"a": "train", "b": "test"}
    write_card(root, card(config("old", train="b*", test="a*")))
    rowfs.run("refresh", "c.rowfs")
    assert by_path(rowfs, "split") == {"a": "test", "b": "train"}


def test_table_made_before_there_were_configs_loses_no_rows_by_a_refresh(rowfs, tmp_path):
    root = write_set(tmp_path / "set", None, SUBJECT_FILES)
    add(rowfs, root)
    write_card(root, SUBJECTS.replace("config_name: law", "config_name: default"))
    assert "add it again with --config" in rowfs.fails("refresh", "c.rowfs", status=2)
    assert len(contents(rowfs)) == len(SUBJECT_FILES)


def test_standalone_yaml_goes_before_the_readme(rowfs, tmp_path):
    root = write_set(tmp_path / "set", SUBJECTS, SUBJECT_FILES)
    write_file(root / ".huggingface.yaml", b"configs: [{config_name: x, data_files: law/*}]")
    add(rowfs, root)
    assert by_path(rowfs, "split") == splits_by_datasets(root, None)


def test_partial_download_names_the_absent_split(rowfs, tmp_path):
    root = write_set(tmp_path / "set", SUBJECTS, ["art/dev-0"])
    assert "no files of split validation" in add(rowfs, root, "--config", "art")
    assert "none of the files" in add(rowfs, root, "--config", "law", status=1)


ONE = "configs:\n- config_name: a\n  data_files: "


@pytest.mark.parametrize(
    ("card", "options", "cause"),
    [
        (SUBJECTS, ["--config", "x"], "--config takes one of art, law"),
        (SUBJECTS, ["--config", "art", "--split", "x"], "--split takes one of dev, validation"),
        (None, ["--config", "art"], "has no card with configs"),
        (None, ["--split", "x"], "--split takes one of dev, validation"),
        (ONE + "[{split: all, path: '*/*'}, {split: b, path: law/*}]", [], "splits all and b"),
        (ONE + "../*.parquet", [], "outside the data set"),
        (ONE + "art/gone.parquet", [], "lacks art/gone.parquet"),
        (ONE + "law/*", ["--from", "tar"], "such as 0.tar"),
        (ONE + "[{split: a}]", [], "a split and a path"),
        (ONE + "[", [], "README.md: line"),
        ("configs: [a, b]", [], "no config_name"),
        ("configs: &a [&b {<<: [" + "*b, " * 30 + "]}]", [], "too large"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_refusal_names_the_cause(rowfs, tmp_path, card, options, cause):
    root = write_set(tmp_path / "set", card, SUBJECT_FILES)
    if "tar" in options:
        write_tar(root / "0.tar", {"a": b"a"})
    assert cause in rowfs.fails("add", "c.rowfs", "t", root, *options, status=None)


def test_pattern_or_from_files_ignores_the_card(rowfs, tmp_path):
    root = write_set(tmp_path / "set", SUBJECTS, SUBJECT_FILES)
    assert len(rowfs.visit(root / "*/*.parquet")) == len(SUBJECT_FILES)
    assert rowfs.visit(root, "--from", "files") == files_below(root)


@pytest.mark.parametrize("card", [None, "configs: [{config_name: a}]"])
def test_dev_is_validation_only_where_no_other_split_is(rowfs, tmp_path, card):
    names = ["dev-0", "validation-0", "eval-0"]
    add(rowfs, write_set(tmp_path / "set", card, names))
    assert by_path(rowfs, "split") == dict(zip(names, ["dev", "validation", "test"], strict=True))
    add(rowfs, "set", "--split", "dev")
    assert by_path(rowfs, "split") == {"dev-0": "dev"}


def test_split_of_loose_files_needs_no_card(rowfs, tmp_path):
    for name in ["train/cat/0.jpg", "val/cat/1.jpg"]:
        write_file(tmp_path / "set" / name)
    assert list(rowfs.visit("set", "--split", "validation")) == ["val/cat/1.jpg"]
