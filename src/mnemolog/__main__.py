"""`python -m mnemolog` is the `mnemolog` command."""

from mnemolog.interfaces.cli import main

if __name__ == "__main__":
    main(prog_name="mnemolog")
