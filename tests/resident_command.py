"""Runs `coverslip` for each line of JSON arguments on stdin, so that Python starts only once."""

import io
import json
import sys
from contextlib import redirect_stdout

from coverslip.cli import main

for line in sys.stdin:
    sys.argv[1:], failure = json.loads(line), None
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
        try:
            main()
        except SystemExit as ending:
            failure = ending.code
    output.seek(0)
    print(json.dumps({"failure": failure, "output": output.read()}), flush=True)
