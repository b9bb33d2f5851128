"""The jetfuse command, which is the C program that came with the package."""

import os
import sys
from typing import NoReturn

from ._c import FOLDER


def main() -> NoReturn:
    os.execv(FOLDER / "jetfuse", ["jetfuse", *sys.argv[1:]])


if __name__ == "__main__":
    main()
