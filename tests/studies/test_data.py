import pytest

from studies.data import names_in, read_set, read_table


@pytest.mark.parametrize("read", [read_set, read_table, names_in])
def test_missing_data_ends_in_one_line_on_how_to_get_it(tmp_path, read):
    with pytest.raises(SystemExit, match=r"\A.*iris.* is missing: get .*EVERGROW_DATA.*\Z"):
        read("iris", tmp_path)
