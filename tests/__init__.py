import pytest

pytest.register_assert_rewrite("tests.browsing", "tests.support")
