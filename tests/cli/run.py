import os
import subprocess
import sys


def run(*args, cwd=None, **environment):
    """Run the command as a user would, with nothing on PATH, so with no `dot`."""
    command = [sys.executable, "-m", "tinygrad_ffn", *map(str, args)]
    env = {**os.environ, "PATH": "", "PYTHONIOENCODING": "utf-8", **environment}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=170)
