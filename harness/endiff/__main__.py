from endiff.cli.main import main

main()
