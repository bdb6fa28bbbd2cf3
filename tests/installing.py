"""Installs packages into an environment of a test's own."""

import importlib.util
import sys

# .ci/run installs uv, which is much quicker than pip, and keeps it if it can reach the index.
HAS_UV = importlib.util.find_spec("uv") is not None


def pip_install(environment):
    return [sys.executable, "-m", "pip", "--python", environment, "install", "--quiet", "--no-compile"]


def quick_install(environment):
    if HAS_UV:
        return [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", environment]
    return pip_install(environment)
