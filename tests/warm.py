"""A `chime5` for the shell scripts under test that does not import its libraries each time.

Importing takes longer than most commands do on a test's few seconds of audio, and run.sh calls ten of them.
So a server imports once, and forks for each command. The fork takes on its caller's arguments, folder,
environment, open files and process group, and then runs the real `main`.
"""

import contextlib
import importlib
import json
import os
import socket
import sys

LIBRARIES = [
    "steps_py.recipe.stages",
    "steps_py.recipe.results",
    "steps_py.recipe.own_audio",
    "scipy.signal",
    "transformers.models.auto.processing_auto",
    "transformers.models.wav2vec2.modeling_wav2vec2",
]
DESCRIPTORS = (0, 1, 2, 3, 9)
"""The standard three, and those that run.sh opens."""


def shell_function(address):
    """The environment in which bash has this `chime5`."""
    function = '() { "$WARM_PYTHON" -I -S "$WARM_SCRIPT" "$WARM_ADDRESS" "$@"; }'
    places = {"WARM_PYTHON": sys.executable, "WARM_SCRIPT": __file__, "WARM_ADDRESS": address}
    return {"BASH_FUNC_chime5%%": function, **places}


def call(address, *arguments):
    numbers = [n for n in DESCRIPTORS if os.path.exists(f"/dev/fd/{n}")]  # noqa: PTH110
    request = numbers, arguments, os.getcwd(), dict(os.environ), os.getpgrp()  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], numbers)
        server.sendall(json.dumps(request).encode() + b"\n")
        return server.recv(1)[0]


def become_the_caller(caller):
    _, received, _, _ = socket.recv_fds(caller, 1, len(DESCRIPTORS))
    numbers, sys.argv[1:], folder, environment, group = json.loads(caller.makefile().readline())
    caller.close()
    for number, spare in [(n, os.dup2(fd, 100 + n)) for n, fd in zip(numbers, received, strict=True)]:
        os.dup2(spare, number)
        os.close(spare)
    for descriptor in set(received) - set(numbers):
        os.close(descriptor)
    os.setpgid(0, group)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


def serve(descriptor):
    """Returns only in a fork that is to run a command."""
    listener = socket.socket(fileno=descriptor)
    while True:
        caller, _ = listener.accept()
        if not os.fork():  # this one waits, since `chime5 run` calls further commands
            listener.close()
            if not (command := os.fork()):
                return become_the_caller(caller)
            code = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
            with contextlib.suppress(BrokenPipeError):  # a test killed the caller
                caller.send(bytes([code % 256]))
            os._exit(0)
        caller.close()


if __name__ == "__main__":
    if sys.argv[1] != "serve":
        sys.exit(call(*sys.argv[1:]))
    import gc

    from steps_py.cli.main import main

    gc.disable()
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    serve(int(sys.argv[2]))
    try:
        main()
        sys.exit(0)
    except SystemExit as end:  # as Python ends, but without the seconds that it takes to dismantle PyTorch
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        sys.stdout.flush()
        os._exit(1 if isinstance(end.code, str) else int(end.code or 0))
