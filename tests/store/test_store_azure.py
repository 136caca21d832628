"""Azure Blob Storage by SAS URL, against a mock."""

import pytest
from support.archives import write_files
from support.clouds import azure
from support.stores import DATA, add, exported, first_row, paths, write_logins

NAMES = ["a b+c.bin", "50%20.bin", "caf\u00e9/\u732b.bin", "x=1&y=<2>.txt", "q?#'.bin", "e/f/g.bin"]
FILES = {name: name.encode() for name in NAMES} | {"empty": b"", "large": DATA}


@pytest.fixture(autouse=True)
def blobs(azure):
    write_files(azure.root, {f"my data/{name}": data for name, data in FILES.items()})


@pytest.mark.parametrize("directory", ["/my data", "/my%20data/"])
def test_a_directory_is_listed_to_its_last_page_and_read(rowfs, azure, directory):
    rowfs.env["ROWFS_SECRETS"] = f"{azure.container}?{azure.sas}"
    add(rowfs, azure.container + directory)
    assert exported(rowfs) == FILES


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("", sorted(f"my data/{name}" for name in FILES)),
        ("/my data/*.bin", ["50%20.bin", "a b+c.bin", "q?#'.bin"]),
        ("/my data/a b*", ["a b+c.bin"]),
        ("/my data/**/[g\u732b].bin", ["caf\u00e9/\u732b.bin", "e/f/g.bin"]),
        ("/my data/{large,empty}", ["empty", "large"]),
    ],
)
def test_a_containers_signature_serves_patterns(rowfs, azure, pattern, expected):
    add(rowfs, f"{azure.container}{pattern}?{azure.sas}")
    assert sorted(paths(rowfs)) == expected


def test_a_listing_and_a_lookup_agree_on_the_version(rowfs, azure):
    add(rowfs, f"{azure.container}/my data/a b*?{azure.sas}")
    add(rowfs, f"{azure.container}/my data/a b+c.bin?{azure.sas}")
    assert paths(rowfs) == ["a b+c.bin"]


def test_a_blobs_own_signature_lists_nothing(rowfs, azure):
    azure.sas = azure.sas.replace("sr=c", "sr=b")
    add(rowfs, f"{azure.container}/my data/large?{azure.sas}")
    assert "not found" in add(rowfs, f"{azure.container}/my data/*?{azure.sas}", status=1)
    assert not any("comp=list" in request.query for request in azure.log)


def test_a_signature_is_given_again_or_renewed_in_the_file(rowfs, azure):
    add(rowfs, f"{azure.container}/my data/l*?{azure.sas}", "--ext", ".bin")
    assert "HTTP 403 AuthenticationFailed" in first_row(rowfs, status=1).stderr
    rowfs.run("refresh", "c.rowfs", "--allow", f"{azure.container}?{azure.sas}")

    write_logins(rowfs, f"[{azure.container}]\nquery = ?{azure.sas}\n")
    point = rowfs.mount(f"{azure.container}/my data", "--from", "files", "--ext", ".bin")
    azure.renew()
    write_logins(rowfs, f"[{azure.container}]\nquery = {azure.sas}\n")
    assert (point / "large").read_bytes() == DATA
