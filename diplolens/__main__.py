from diplolens.cli.main import main

main()
