"""python -m shardwise"""

import os
import sys

# Python has put the working directory first, where a file beside the data could pass for one of our requirements.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]

from shardwise.pipelines.cli import main

main()
