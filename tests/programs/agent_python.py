"""Logs at each level to each logger in its arguments, once for each line of its input."""

import logging
import sys

import lttngust  # noqa: F401

loggers = [logging.getLogger(name) for name in sys.argv[1:]]
for line in sys.stdin:
    for logger in loggers:
        for level in (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR):
            logger.log(level, "%s é", line.strip())
    print("done", flush=True)
