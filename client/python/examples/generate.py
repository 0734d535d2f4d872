"""Gets three keys from a server, sealed to a recipient.

Usage: generate.py SERVER IDENTITY_DIR RECIPIENT.pub OUT_DIR
"""

import sys

import keygrove


def main(server: str, identity: str, recipient: str, out: str) -> None:
    spec = keygrove.KeySpec("LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W4", [recipient], count=3)
    try:
        with keygrove.Client(server, identity) as client:
            print(f"about {client.estimate(spec).seconds:.2f} s")
            for key in client.generate(spec):
                key.save(out)
                print(key.public_key.hex())
    except keygrove.KeygroveError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
