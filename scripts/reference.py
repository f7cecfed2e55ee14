"""Prints docs/commands.md, from the commands' own help: python scripts/reference.py > docs/commands.md"""

import click

from svtool.cli.commands import RUNNERS, SECTIONS
from svtool.cli.main import svtool

print("# Commands\n\nGenerated from each command's `--help` by `scripts/reference.py`.")
print("""
Inputs come first and the output last. Results go to standard output, and logs to standard error.
A flag also takes Kaldi's form, `--flag=true` or `--flag=false`. Wherever an archive is read, a folder
of its parts will do. For shell completion, add `eval "$(_SVTOOL_COMPLETE=bash_source svtool)"` to
`~/.bashrc`; zsh and fish have `zsh_source` and `fish_source`.""")
root = click.Context(svtool, info_name="svtool", terminal_width=100)
for title, names in {**SECTIONS, "Recipes": RUNNERS}.items():
    print(f"\n## {title}")
    for name in names:
        command = svtool.get_command(root, name)
        print(f"\n### {name}\n\n```\n{command.get_help(click.Context(command, root, name))}\n```")
