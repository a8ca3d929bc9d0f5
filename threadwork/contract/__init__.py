"""The tests that every Source kind must pass, plugins' too. docs/plugins.md says how to run them."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.channels", f"{__name__}.sources")
