"""moto's S3 on a loopback port, one request at a time.

Its own server checks `If-None-Match` and stores the object in two steps, so two conditional writes can both succeed,
which S3 rules out and a commit relies on.
"""

import sys
import threading

from moto.server import create_backend_app
from werkzeug.serving import run_simple

APP, TURN = create_backend_app("s3"), threading.Lock()


def in_turn(environ, start_response):
    with TURN:
        return APP(environ, start_response)


run_simple("127.0.0.1", int(sys.argv[1]), in_turn, threaded=True)
