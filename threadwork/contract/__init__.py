"""The tests that every Source kind must pass, plugins' too. docs/how-to/writing-a-source.md runs them."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.channels", f"{__name__}.sources")
