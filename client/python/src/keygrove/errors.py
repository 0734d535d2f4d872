"""What a call can raise."""


class KeygroveError(Exception):
    """Any failure of a call."""


class InvalidRequestError(KeygroveError):
    """The request is wrong, and would fail again."""


class NotFoundError(KeygroveError):
    """This caller has no such operation."""


class RefusedError(KeygroveError):
    """The caller's identity or the server's policy does not allow it."""


class LimitError(RefusedError):
    """A quota or a limit is reached; a later try may work."""


class UnavailableError(KeygroveError):
    """The server or a back end cannot be reached."""


class CertificateError(RefusedError, UnavailableError):
    """The TLS handshake failed over a certificate, and a later try would fail too.

    It is also an UnavailableError, so that callers who catch only that still catch it.
    """


class DeadlineError(KeygroveError):
    """The call's time ran out, or its operation's did. The server may still have acted on it."""


class InvalidSignatureError(KeygroveError):
    """The signature is not this key's signature of this message."""


class UnsafeStateError(KeygroveError):
    """Signing could repeat an index: the file is a copy, or was opened before a fork."""


class ExhaustedError(KeygroveError):
    """The key has no signatures left."""


class PassphraseNeededError(InvalidRequestError):
    """The key has a passphrase, and none was given."""


class BusyError(KeygroveError):
    """Another process has the key open."""


class UntrustedError(KeygroveError):
    """No trusted issuer has signed this sealed file as it is."""
