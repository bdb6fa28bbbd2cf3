"""pyproject.toml describes the package. This keeps a checkout that lacks its links from building it."""

import runpy

from setuptools import setup

runpy.run_path("src/mnemolog/_links.py")["require_links"]()
setup()
