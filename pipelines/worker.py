"""A worker process of the local runner: Beam's own, but it logs only through the launcher, which obeys --verbose."""

import logging
import sys

if __name__ == "__main__":
    # Importing Beam logs a warning, which with no handler would install one that prints everything.
    logging.getLogger().addHandler(logging.NullHandler())
    from apache_beam.runners.worker import sdk_worker_main

    sdk_worker_main.main(sys.argv)
