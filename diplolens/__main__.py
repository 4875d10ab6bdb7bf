from diplolens.cli.commands import main

main()
