"""Keeps a workspace's `code` setting pointing at the installed package.

It names a link, so that `params.yaml` and `dvc.lock` hold no path of this machine. Every run renews
the link: python -m tonegate.pipeline.operations.code_link CODE
"""

import sys
from pathlib import Path

import tonegate
from tonegate.common.terminal import one_line_errors
from tonegate.pipeline.operations.state import STATE
from tonegate.runtime.errors import TonegateError

LINK = STATE / "code"
PACKAGE = Path(tonegate.__file__).resolve().parent


def check_code(code: Path) -> None:
    if code == LINK:
        renew_link(code)
    elif not (code / "pipeline" / "__main__.py").is_file():
        raise TonegateError(
            f"Tonegate's code is not in {code}. In params.yaml, set code: {LINK.as_posix()}"
        )


def renew_link(link: Path) -> None:
    if link.resolve() == PACKAGE:
        return
    if link.resolve() == link.parent.resolve() / link.name and link.is_dir():
        raise TonegateError(f"{link} should be a link, but was copied as a folder. Delete it.")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    if sys.platform == "win32":
        from _winapi import CreateJunction  # Unlike a symbolic link, it needs no privilege.

        CreateJunction(str(PACKAGE), str(link))
    else:
        link.symlink_to(PACKAGE, target_is_directory=True)


if __name__ == "__main__":
    with one_line_errors():
        check_code(Path(sys.argv[1]))
