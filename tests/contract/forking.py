"""The process behind `in_processes`. It loads the library once, which is most of a short process's work."""

import json
import multiprocessing
import sys
from contextlib import ExitStack
from importlib import import_module
from tempfile import TemporaryFile

import mnemolog


def main(script, store, arguments):
    import_module(f"mnemolog.ledger.backends.{'cluster' if 'database' in store else 'embedded'}")
    import_module("mnemolog.ledger.opening")
    context = multiprocessing.get_context("fork")
    gate = context.Barrier(len(arguments))

    def run(argument, output):
        sys.stdout = output
        gate.wait()
        exec(script, {"mnemolog": mnemolog, "store": store, "argument": argument})

    with ExitStack() as files:
        outputs = [files.enter_context(TemporaryFile("w+")) for _ in arguments]
        children = [context.Process(target=run, args=each) for each in zip(arguments, outputs, strict=True)]
        for child in children:
            child.start()
        ends = []
        for child, output in zip(children, outputs, strict=True):
            child.join()
            output.seek(0)
            ends.append((child.exitcode, output.read().strip()))
    print(json.dumps(ends))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
