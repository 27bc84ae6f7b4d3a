"""The man page and the completions, tried in mandoc and the real shells."""

import re
from pathlib import Path

import pytest

from harness.process import run
from harness.tools import once, output_of

pytestmark = once

# Each takes the script and a command line, and prints what the shell would offer at its end.
BASH = """
source "$1"
compopt() { :; }
read -ra COMP_WORDS <<<"$2."
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_inferd inferd "${COMP_WORDS[-1]%.}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""
FISH = "source $argv[1]; complete --do-complete $argv[2] | cut -f1"
# zsh completes only in its line editor, so that runs on a terminal, and inserts every match.
ZSH = r"""
cat >$1:h/.zshrc <<'END'
fpath=($ZDOTDIR $fpath); autoload compinit; compinit -uD
zstyle ':completion:*' verbose no
insert-all() { _main_complete; compstate[insert]=all }
report() { local typed=${LBUFFER% *}; zle all; print ${${BUFFER#$typed}//=/} >$ZDOTDIR/found; exit }
zle -C all complete-word insert-all; zle -N report; bindkey '^I' report
PS1=ready
END
zmodload zsh/zpty
zpty shell "ZDOTDIR=$1:h zsh -di"
zpty -r shell text '*ready*'
zpty -wn shell "$2"$'\t'
zpty -r shell >/dev/null
cat $1:h/found
"""


def offers(shell: str, line: str, folder: Path) -> set[str]:
    script = folder / "_inferd"
    script.write_text(run(f"--help={shell}").stdout)
    options = {
        "bash": ("-c", BASH, "bash"),
        "fish": ("--no-config", "-c", FISH),
        "zsh": ("-fc", ZSH, "zsh"),
    }
    return set(output_of(shell, *options[shell], script, line).split())


def commands() -> set[str]:
    return set(re.findall(r"^  inferd ([\w-]+)", run("--help").stdout, re.M))


def flags(*command: str) -> set[str]:
    return set(re.findall(r"^  (--[\w-]+)", run(*command, "--help").stdout, re.M)) - {"--help"}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
class TestCompletion:
    def test_commands(self, shell: str, tmp_path: Path) -> None:
        assert offers(shell, "inferd ", tmp_path) - {"--help", "--version"} == commands()

    @pytest.mark.parametrize("command", ["serve", "cutout", "run"])
    def test_the_flags_of_a_command(self, shell: str, command: str, tmp_path: Path) -> None:
        assert offers(shell, f"inferd {command} --", tmp_path) - {"--help"} == flags(command)

    def test_tasks(self, shell: str, tmp_path: Path) -> None:
        assert offers(shell, "inferd run cla", tmp_path) == {"classify"}

    def test_choices(self, shell: str, tmp_path: Path) -> None:
        assert offers(shell, "inferd serve --batching o", tmp_path) == {"on", "off"}


def test_the_man_page_is_sound_and_whole() -> None:
    page = run("--help=man").stdout
    complaints = output_of("sh", "-c", "! mandoc -Tlint -Wwarning | grep -v date", input=page)
    text = re.sub(".\b", "", output_of("mandoc", "-Tascii", input=page))
    assert complaints == ""
    assert flags() <= set(text.split())
    assert commands() <= set(re.findall(r"inferd ([\w-]+)", text))


def test_an_unknown_form_is_wrong_usage() -> None:
    result = run("--help=tcsh")
    assert (result.returncode, result.stdout) == (2, "")
    assert "zsh" in result.stderr
