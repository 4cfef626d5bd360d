"""A cause goes by the contract's own names."""

import pytest

from builders import answering, entry, judge, obj, ref
from wireproof_plugins.lib.command.causes import Cause

SECRET = {"type": "string", "writeOnly": True}


@pytest.mark.parametrize(
    ("password", "name"), [(SECRET, "User.password"), (ref("Secret"), "Secret (as password)")]
)
def test_a_marked_property_is_named_once(password, name):
    contract = answering(ref("User"), schemas={"User": obj(password=password), "Secret": SECRET})
    assert Cause(judge(contract, entry(answer={"password": "x"})).failures).name == name
