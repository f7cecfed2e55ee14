from svtool.cli.main import main

main()
