"""Each shell completes the commands, options and choices that --help lists."""

import os
import re
import subprocess

import pytest
from support.harness import ROOT

pytestmark = pytest.mark.once

SCRIPTS = ROOT / "contrib/completions"

# Each prints what its shell offers at the end of the command line in $LINE.
BASH = f"""
source '{SCRIPTS}/rowfs.bash'
read -ra COMP_WORDS <<<"$LINE"
[[ $LINE == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_rowfs rowfs "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
printf '%s\\n' "${{COMPREPLY[@]}}"
"""
FISH = f"source '{SCRIPTS}/rowfs.fish'; complete --do-complete $LINE | cut -f1"
# zsh completes only on a terminal. This has Tab insert all that matches, as arguments of `rowfs`.
ZSH = f"""
cat >.zshrc <<'END'
fpath=('{SCRIPTS}' $fpath)
autoload compinit && compinit -uD
zstyle ':completion:*' completer _all_matches _complete
zstyle ':completion:*' insert true
END
zmodload zsh/zpty
zpty shell ZDOTDIR=${{(q)PWD}} zsh -di
zpty -w shell "$LINE"$'\\t\\C-aprint -l >offered -- \\C-e; exit'
zpty -r shell >/dev/null
tail -n +$((${{#${{LINE//[^ ]}}}} + 1)) offered | tr -d =
"""


@pytest.fixture(params=[("bash", BASH), ("fish", FISH), ("zsh", ZSH)], ids=lambda pair: pair[0])
def offers(request, rowfs):
    shell, script = request.param
    env = rowfs.env | {"PATH": f"{rowfs.binary.parent}{os.pathsep}{rowfs.env['PATH']}"}

    def complete(line):
        output = subprocess.check_output(
            [shell, "-c", script], env=env | {"LINE": line}, cwd=rowfs.directory, text=True
        )
        return set(output.split())

    return complete


def listed(rowfs, pattern, *command):
    return set(re.findall(pattern, rowfs.run("help", *command).stdout.decode(), re.MULTILINE))


def test_commands_are_offered(rowfs, offers):
    commands = listed(rowfs, r"^  (\w+)  ")
    assert "mount" in commands
    assert offers("rowfs ") == offers("rowfs help ") == commands


@pytest.mark.parametrize("command", ["mount", "sql"])
def test_the_options_of_a_command_are_offered(rowfs, offers, command):
    assert offers(f"rowfs {command} --") == listed(rowfs, r"^  (?:-., )?(--[\w-]+)", command)


def test_the_choices_of_an_option_are_offered(offers):
    assert offers("rowfs log c.rowfs --format ") == {"table", "csv", "json"}
