"""HTML to PDF with WeasyPrint, which needs the system's Pango."""

import io
import platform
import shutil
from contextlib import redirect_stderr, redirect_stdout

from studyplan.errors import StudyplanError

_INSTALLERS = {
    "apt-get": "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "dnf": "sudo dnf install pango",
    "pacman": "sudo pacman -S pango",
    "apk": "sudo apk add pango",
}


class NoPangoError(StudyplanError):
    def __init__(self) -> None:
        super().__init__(f"the PDF needs the system library Pango\n   remedy: install it with `{_install_command()}`")


def _install_command() -> str:
    if platform.system() == "Darwin":
        return "brew install pango"
    found = (command for installer, command in _INSTALLERS.items() if shutil.which(installer))
    return next(found, "conda install -c conda-forge pango")


def to_pdf(page: str) -> bytes:
    try:
        # Without Pango the import prints advice of its own before it fails.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            from weasyprint import HTML
            from weasyprint.text.fonts import FontConfiguration
    except OSError:
        raise NoPangoError from None
    return bytes(HTML(string=page).write_pdf(font_config=FontConfiguration()))
