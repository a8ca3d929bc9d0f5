from threadwork.cli.main import main

main()
