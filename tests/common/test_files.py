import sys

import pytest

from tonegate.common.files import matching_files, replacing


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_file_keeps_its_mode_and_is_private_meanwhile(tmp_path, mode):
    path = tmp_path / "a"
    path.touch()
    path.chmod(mode)
    with replacing(path) as partial:
        partial.write_text("new")
        assert partial.stat().st_mode & 0o077 == 0
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


@pytest.mark.parametrize("given", ["[a]", "[a]/**/*.csv", "*"])
def test_parts_come_in_order_without_what_is_no_data(tmp_path, given):
    parts = ["p-2.csv", "p-10.csv", "z/p-1.csv"]
    for name in [*parts, "_SUCCESS", ".p-2.csv.crc", "~$p-2.csv", ".git/a.csv"]:
        (tmp_path / "[a]" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "[a]" / name).touch()
    assert matching_files(tmp_path / given) == [tmp_path / "[a]" / name for name in parts]
