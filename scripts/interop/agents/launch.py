"""`launch.py MODULE ARGUMENTS...` runs a module that can reach loopback alone."""

import runpy
import sys

import loopback_only  # noqa: F401

del sys.argv[0]
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
