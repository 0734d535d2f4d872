"""What the Python client asks a server for."""

from conftest import SMALL

import keygrove
from keygrove.messages import spec_fields


def test_the_server_chooses_the_verification_unless_the_caller_does(recipient):
    def sent(**choice):
        return spec_fields(keygrove.KeySpec(SMALL, [recipient], **choice))["verification"]

    assert sent() == "VERIFICATION_UNSPECIFIED"
    assert sent(verify="sample") == "VERIFICATION_SAMPLE"
    assert sent(verify="full") == "VERIFICATION_FULL"
