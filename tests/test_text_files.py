import pytest

from boltseye import UserError
from boltseye.text_files import read_json, read_toml


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('a = ["螺母（大）"，"y"]', "full-width comma"),
        ('a："x"', "full-width colon"),
        ("a = “x”", "curly quote “"),
        ('a = "x”', "curly quote ”"),
        ('a\u00a0= "x"', "no-break space"),
        ('\u3000a = "x"', "ideographic space"),
        ("a = 1\u200b", "zero width space"),
        ('a = "C:\\Users\\me"', "backslash"),
        ('a = "D:\\照片（新）"', "backslash"),
        ("a = ", "Invalid value"),
        ('a = ["\\u87ba（大）" "y"]  # 注释，', "Unclosed array"),
    ],
)
def test_a_syntax_error_shows_the_line_and_names_the_character(tmp_path, line, words):
    path = tmp_path / "a.toml"
    path.write_text(f"# 注释，\r\n{line}\r\nb = 1\r\n", encoding="utf-8-sig", newline="")
    with pytest.raises(UserError, match=f"^line 2: .*{words}") as caught:
        read_toml(path, 1000)
    assert line.strip() in str(caught.value)


def test_json_errors_are_explained_alike(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('{\n"a": 1，\n"b": 2}', encoding="utf-8")
    with pytest.raises(UserError, match=r"line 2: .*full-width comma"):
        read_json(path, 1000)


@pytest.mark.parametrize(("content", "words"), [("a = '螺母'".encode("gbk"), "UTF-8"), (b" " * 1001, "1 kB")])
def test_another_encoding_or_a_huge_file_is_named(tmp_path, content, words):
    path = tmp_path / "a.toml"
    path.write_bytes(content)
    with pytest.raises(UserError, match=words):
        read_toml(path, 1000)
