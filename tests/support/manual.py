"""What tally's help says: its commands, their options and their examples."""

import functools
import re

from support.run import tally


@functools.cache
def help_of(*command):
    return tally("help", *command).stdout


def commands():
    section = help_of().split("\nCommands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", section, re.MULTILINE)


def long_options(command):
    return re.findall(r"^  (?:-\w, |    )(--[\w-]+)", help_of(command), re.MULTILINE)


def examples(*command):
    return re.findall(r"^  (\S.*)", help_of(*command).split("\nExamples:\n")[1], re.MULTILINE)
