import pytest

from workflows.rules.splitting import split


@pytest.mark.parametrize("character", ["👨‍👩‍👧‍👦", "🇯🇵", "👍🏽", "e\u0301\u0323", "1️⃣", "नि"])
@pytest.mark.parametrize("lead", ["", "x", "xyz"])
def test_a_long_line_is_cut_between_characters_as_a_reader_sees_them(character, lead):
    parts = split(lead + character * 1500, 2000)
    assert len(parts) > 1 and "".join(parts) == lead + character * 1500
    assert all(len(part) <= 2000 and not part.removeprefix(lead).replace(character, "") for part in parts)


def test_one_character_that_is_longer_than_a_post_is_cut_all_the_same():
    parts = split(text := "e" + "\u0301" * 5000, 2000)
    assert "".join(parts) == text and max(map(len, parts)) <= 2000
