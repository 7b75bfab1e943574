"""The names under which a recording knows the files of a project."""

from pathlib import PureWindowsPath

from port.parity.running.sources import relative_name


def test_a_file_is_named_from_the_scripts_folder(tmp_path):
    assert relative_name(tmp_path / "data" / "d.csv", tmp_path / "scripts") == "../data/d.csv"


def test_a_file_on_another_drive_keeps_its_whole_path():
    assert relative_name(PureWindowsPath("D:/data/d.csv"), PureWindowsPath("C:/project")) == "D:/data/d.csv"
