import pytest
from hypothesis import given
from hypothesis import strategies as st

from innately.datasets.text import read_text
from innately.errors import InputError


@pytest.mark.parametrize(
    ("encoding", "letters"),
    [("utf-8", "ʃəɡ͡ːæß語"), ("utf-8-sig", "ʃé"), ("utf-16", "ʃé"), ("cp1252", "æøñç")],
)
@given(st.data())
def test_short_texts_are_read_as_written(tmp_path_factory, encoding, letters, data):
    text = data.draw(st.text(letters + "at 0+^-,\n", max_size=40))
    path = tmp_path_factory.getbasetemp() / "text"
    path.write_bytes(text.encode(encoding))
    assert read_text(path, 1000) == text


def test_what_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"PK\0\0" * 10)
    for name, limit, message in [
        ("file", 99, "not a text"),
        ("file", 9, "limit"),
        ("none", 9, "cannot read"),
    ]:
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name, limit)
