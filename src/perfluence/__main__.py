from perfluence.cli.main import main

main()
