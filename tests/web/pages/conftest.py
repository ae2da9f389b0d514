import pytest

from tests.support.operator import Operator
from tests.support.web import api, site, visitor, web_port  # noqa: F401


@pytest.fixture
def operator(visitor):  # noqa: F811
    return Operator(visitor)
