"""`python -m archcast` is the command."""

from _archcast_command import main

main()
