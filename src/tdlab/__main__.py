from tdlab.cli.main import main

main()
